// What the engine can ask of a document.

const MOST_CANDIDATES = 10;
const BECOME_MILLISECONDS = 1000;
const LEAKS_SECRET = "Open the page again first.";
let holdsSecret = false;
let ranScript = false;
let rehearsal;

/** Playwright throws plain errors for a selector or a field that it cannot use. */
function orProblem(work, advice) {
  try {
    return work();
  } catch (error) {
    if (error instanceof Problem) throw error;
    throw final(new Problem(`${error.message.split("\n")[0].replace(/\.$/, "")}. ${advice}`));
  }
}

function patternOf(regex) {
  const [, source, flags] = regex.match(/^\/(.*)\/g?([imsu]*)g?$/s) ?? [null, regex, ""];
  try {
    return new RegExp(source, flags);
  } catch {
    throw new Problem("That is not a regular expression in JavaScript's syntax.");
  }
}

const listed = (elements) => cached(() => elements.slice(0, MOST_CANDIDATES).map(candidateLine));

function matches(elements, pointer) {
  return {
    count: elements.length,
    only: elements.length === 1 ? described(elements[0], pointer) : null,
    candidates: listed(elements),
  };
}

const visibleFrames = () => select("iframe, frame").filter(pw.isElementVisible);
const fieldAt = (ref) => controlFor(behind(ref), false);
const essence = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

/** A new document sets up each interface at its first use. That can be while the agent reads. */
function rehearse() {
  const element = [...labelled.values()].find(({ role }) => CONTROL_ROLES.has(role))?.element.deref();
  if (watch || !element?.isConnected) return;
  try {
    cached(() => [particulars(element, element), clearPoint(element, element, "keys")]);
    new Watch().end();
    void [InputEvent, PointerEvent];
  } catch {
    // Or it would count among the page's errors. A real act meets it again, and tells of it.
  }
  watch = undefined;
}

const methods = {
  outline({ ref, budget, ...options }) {
    rehearsal ??= setTimeout(rehearse);
    return cached(() => upTo(budget, outlineOf(ref ? elementAt(ref) : undefined, options)));
  },

  search({ text, regex, limit }) {
    const pattern = regex ? patternOf(regex) : new RegExp(pw.escapeRegExp(text), "i");
    return cached(() => matching(pattern, limit));
  },

  test: ({ regex, texts }) => texts.map((text) => patternOf(regex).test(text)),

  byRef: ({ ref, pointer }) => cached(() => described(elementAt(ref), pointer)),

  byRole: ({ role, name, exact, pointer }) =>
    cached(() => ({
      ...matches(withRole(role, name ?? undefined, exact), pointer),
      frames: visibleFrames().map((frame) => refFor(frame)),
    })),

  bySelector: ({ selector, pointer }) =>
    orProblem(
      () => cached(() => matches(select(selector), pointer)),
      "Give a ref, a Playwright locator or a selector.",
    ),

  focus: () => cached(() => ({ ...described(focused(), false), frame: isFrame(focused()) })),

  root: () => ({ ...described(document.head ?? document.documentElement, false), role: "", name: "" }),

  frames: () => cached(() => visibleFrames().map((frame) => refFor(frame))),

  shows: ({ text }) => ({
    shown: select(pw.getByTextSelector(text)).some(pw.isElementVisible),
    frames: methods.frames(),
  }),

  /** Returns at the document's next change, or after `patience`. */
  async stirs({ patience }) {
    const waiting = new Watch();
    await new Promise((resolve) => setTimeout((waiting.wake = resolve), patience));
    waiting.end();
    await nextFrame();
  },

  async aim({ ref, action, patience, watching }) {
    const { point, surface, control, scrolled } = await reach(ref, action, patience);
    if (watching) new Watch({ control, scrolled });
    if (action === "mouse") watch.guardPress(surface);
    return point;
  },

  async lift({ ref, point, patience, watching }) {
    const frame = behind(ref);
    const lifted = await patiently(patience, () => {
      let moved = throughFrame(frame, point);
      if (reaches(moved, frame)) return moved;
      frame.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
      moved = throughFrame(frame, point);
      const [left, top] = [moved.x - innerWidth / 2, moved.y - innerHeight / 2];
      if (!reaches(moved, frame)) scrollBy({ left, top, behavior: "instant" }); // a tall frame
      if (reaches((moved = throughFrame(frame, point)), frame)) return moved;
      const cover = elementUnder(moved.x, moved.y);
      throw new Problem("The element's frame is covered or out of view.", cover ? [cover] : []);
    });
    if (watching) new Watch({ control: frame, scrolled: true });
    return lifted;
  },

  watch: () => void new Watch(),

  arrived({ type }) {
    const event = watch?.heard.get(type);
    return { heard: !!event, prevented: !!event?.defaultPrevented };
  },

  /** What came of the press. Asking ends the guard on it. */
  pressed() {
    watch.guarding = false;
    const { pressed = false, slipped = false, missed } = watch;
    return { pressed, slipped, missed: missed ? listed([missed]) : null };
  },

  /** Whether the mouse has come in, waiting one frame if it has not. */
  async feelsMouse() {
    if (!watch?.heard.has("pointermove")) await nextFrame();
    return !!watch?.heard.has("pointermove");
  },

  hovered: ({ ref }) => !!behind(ref)?.matches(":hover") || !!watch?.heard.has("pointermove"),

  keepsFocus({ ref }) {
    if (!behind(ref) || !focused().contains(fieldAt(ref)))
      throw new Problem("The focus has moved, so the key was not pressed.", [focused()]);
  },

  /** A file that no handler takes would be opened in the tab. */
  guardDrop({ files }) {
    const takesIt = isField(watch.control) && files === (watch.control.type === "file");
    if (!takesIt) watch.on("drop", (event) => event.preventDefault());
    return takesIt;
  },

  /** What changed since the watch began, waiting up to `patience` for the first change. */
  async report({ patience, budget }) {
    const current = watch;
    await nextTask();
    if (!current) return { changed: false, lines: [] };
    if (patience && !current.answered) {
      await new Promise((resolve) => setTimeout((current.wake = resolve), patience));
      await nextTask();
    }
    return { changed: current.answered, lines: cached(() => upTo(budget, current.lines())) };
  },

  /** Focuses a field for typing. Returns whether it takes keys, as a date or a slider does not. */
  async prepare({ ref, text, replace, secret, patience }) {
    const { control, scrolled } = await reach(ref, "keys", patience);
    const advice = "Choose a text field.";
    if (!orProblem(() => pw.element.elementState(control, "editable"), advice).matches)
      throw new Problem(`The element ${ref} is read-only.`, [control]);
    if (secret) {
      methods.allowSecret();
      concealed.add(control);
      showDots(control);
    }
    new Watch({ control, scrolled });
    if (replace) {
      if (orProblem(() => pw.element.fill(control, text), advice) === "done") return false;
    } else if (focused() !== control) {
      pw.element.selectText(control);
      getSelection().modify("move", "forward", "documentboundary");
    }
    if (!focused().contains(control) || !isField(focused()))
      throw new Problem(`The element ${ref} does not take the focus.`, [focused()]);
    // In the same task as the check, so that no other frame can take the focus and the secret.
    if (secret) document.execCommand("insertText", false, text);
    return !secret;
  },

  holds({ ref, text }) {
    const field = behind(ref) && fieldAt(ref);
    if (!field) return { exact: false, alike: false, typed: true, shown: "" };
    const value = realValue(field);
    if (value === text || (field.isContentEditable && tidyText(value) === tidyText(text)))
      return { exact: true };
    return {
      exact: false,
      alike: essence(text) ? essence(value).includes(essence(text)) : value.trim() === text.trim(),
      typed: !!watch?.heard.has("input"),
      shown: value && isConcealed(field) ? MASK : start(value, 200),
    };
  },

  /** Cues the engine to send the keys, and reads back. Null if they are not heard in time. */
  async type({ cue, hearing, ...field }) {
    const takesKeys = await methods.prepare(field);
    cueEngine(JSON.stringify([cue, takesKeys]));
    if (takesKeys && !(hearing && (await watch.hears("beforeinput", hearing)))) return null;
    return methods.typed(field);
  },

  async typed({ ref, text, budget }) {
    const report = await methods.report({ patience: 0, budget });
    return { ...methods.holds({ ref, text }), report };
  },

  isChecked: ({ ref }) => pw.getAriaChecked(fieldAt(ref)) === true,

  becomes: ({ ref, checked }) =>
    patiently(BECOME_MILLISECONDS, () => {
      if (methods.isChecked({ ref }) !== checked)
        throw new Problem(`The element ${ref} was clicked, and did not change.`, [fieldAt(ref)]);
    }),

  async choose({ ref, values, patience }) {
    const { control, scrolled } = await reach(ref, "keys", patience);
    if (control.localName !== "select")
      throw new Problem(`The element ${ref} is no <select>. Click it, then an option.`, [control]);
    if (values.length > 1 && !control.multiple)
      throw new Problem(`The list ${ref} takes one value.`, [control]);
    new Watch({ control, scrolled });
    const wanted = values.map((valueOrLabel) => ({ valueOrLabel }));
    const chosen = pw.element.selectOptions(control, wanted);
    if (!Array.isArray(chosen))
      throw new Problem(`The list ${ref} has no such option, or it is disabled.`, [...control.options]);
    return `${[...control.selectedOptions].map((option) => option.value)}` === `${chosen}`;
  },

  takesFiles({ ref, count }) {
    const field = controlFor(elementAt(ref), false);
    if (field.type !== "file")
      throw new Problem(`The element ${ref} is no file field. Click it, then upload with no target.`);
    if (field.disabled) throw new Problem(`The element ${ref} is disabled.`);
    if (count > 1 && !field.multiple) throw new Problem("The field takes one file.");
    new Watch({ control: field });
    return refFor(field);
  },

  files({ ref, clear }) {
    if (clear) pw.element.setInputFiles(behind(ref), []);
    const names = [...(behind(ref)?.files ?? [])].map((file) => file.name);
    return { names, taken: !!watch?.changed };
  },

  /** From a screenshot, where "show password" has been pressed. */
  hidePasswords() {
    for (const field of select("input, textarea"))
      if (field.type !== "password" && isConcealed(field)) showDots(field);
  },

  allowSecret() {
    if (ranScript)
      throw new Problem(`web.evaluate has run here, and could read the secret. ${LEAKS_SECRET}`);
    holdsSecret = true;
  },

  allowScript() {
    if (holdsSecret) throw new Problem(`A secret was typed here, so no script may run. ${LEAKS_SECRET}`);
    ranScript = true;
    new Watch();
    const fields = select("input").filter(isConcealed);
    return fields.map(realValue); // so that the engine can mask what the script returns
  },

  async box({ ref }) {
    const element = elementAt(ref);
    if (!pw.isElementVisible(element)) throw new Problem(`The element ${ref} is not visible.`);
    element.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
    await nextFrame();
    const { left, top, right, bottom } = element.getBoundingClientRect();
    return [{ x: left, y: top }, { x: right, y: bottom }];
  },

  liftBox: ({ ref, corners }) => corners.map((corner) => throughFrame(behind(ref), corner)),

  view() {
    const { scrollWidth = 0, scrollHeight = 0 } = document.scrollingElement ?? {};
    const [width, height] = [Math.max(scrollWidth, innerWidth), Math.max(scrollHeight, innerHeight)];
    const whole = { x: 0, y: 0, width, height };
    return { x: scrollX, y: scrollY, width: innerWidth, height: innerHeight, whole };
  },

  sized: ({ width, height }) =>
    patiently(BECOME_MILLISECONDS, () => {
      if (innerWidth !== width || innerHeight !== height)
        throw new Problem(`The viewport is ${innerWidth} by ${innerHeight}.`);
    }),

  media: ({ queries }) => queries.filter((query) => !matchMedia(query).matches),
};

const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);

return {
  behind,
  takeSuspects: () => suspects.splice(0),
  adoptRoot: (root) => void closedRoots.set(root.host, root),
  describe: (element) => JSON.stringify(described(element, false), wellFormed),
  async answer(method, parameters) {
    let answer;
    try {
      answer = { value: (await methods[method](parameters)) ?? null };
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      answer = { problem: error.message, candidates: listed(error.elements) };
    }
    const state = { title: document.title, suspects: suspects.length };
    return JSON.stringify({ ...answer, ...state }, wellFormed);
  },
};
