// From a target to an element, and from an element to a point that will reach it.

const SURROUNDINGS = "tr, li, article, form, dialog, fieldset, section, nav";
const CONTROL_ROLES = new Set(
  `button link checkbox radio switch tab option menuitem menuitemcheckbox menuitemradio treeitem
  textbox searchbox combobox listbox slider spinbutton`.split(/\s+/),
);
const CONTROLS = "a, button, input, select, textarea, [role]";
// Shares of an element's box, the middle first.
const SPOTS = [[0.5, 0.5], [0.2, 0.5], [0.8, 0.5], [0.5, 0.2], [0.5, 0.8], [0.05, 0.1], [0.95, 0.9]];

const judged = new WeakMap(); // element: the control and name that the gates were last told of

const select = (selector, root = document) =>
  pw.injected().querySelectorAll(pw.injected().parseSelector(selector), root);

const withRole = (role, name, exact) =>
  /^[a-z]+$/.test(role) ? select(pw.getByRoleSelector(role, { name, exact })) : [];

const isField = (element) =>
  element.matches("input:not([type=submit], [type=button], [type=reset]), textarea") ||
  element.isContentEditable === true;

function* lineage(element) {
  for (; element; element = element.assignedSlot ?? pw.parentElementOrShadowHost(element))
    yield element;
}

/** What input on this element really works: the button around an icon, the field of a label. */
function controlAround(element) {
  for (const each of lineage(element)) {
    if (CONTROL_ROLES.has(roleOf(each)) || each.localName === "input") return each;
    if (each.isContentEditable && !each.parentElement?.isContentEditable) return each;
    if (each.localName === "label" && each.control) return each.control;
  }
}

/** A click on a mere container lands on whatever control lies in its middle. */
function controlFor(element, pointer) {
  const around = controlAround(element);
  if (around || !pointer) return around ?? element;
  const box = element.getBoundingClientRect();
  const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
  const inMiddle = [...(element.shadowRoot ?? element).querySelectorAll(CONTROLS)].findLast((each) => {
    const { left, right, top, bottom } = each.getBoundingClientRect();
    return left <= x && x < right && top <= y && y < bottom && controlAround(each) === each;
  });
  return inMiddle ?? element;
}

function focused() {
  let element = document.activeElement ?? document.documentElement;
  // A document that has only begun to arrive has no element yet.
  while (element?.shadowRoot?.activeElement) element = element.shadowRoot.activeElement;
  return element;
}

function fieldKind(element) {
  if (element.localName === "select") return "list";
  if (element.type === "file") return "file";
  return ["checkbox", "radio", "switch"].includes(roleOf(element)) ? "toggle" : "text";
}

/** What the gates and the review need to know of an element. */
function described(element, pointer) {
  const control = controlFor(element, pointer);
  const name = nameOf(control);
  judged.set(element, { control, name });
  return particulars(element, control, name);
}

function particulars(element, control, name = nameOf(control)) {
  const role = roleOf(control);
  const isWhole = control.contains(document.body);
  const ownText = name || isWhole || isField(control) ? "" : tidyText(control.textContent.slice(0, 400));
  const around = control.parentElement?.closest(SURROUNDINGS) ?? control.parentElement ?? control;
  const fields = [...around.querySelectorAll("input:not([type=hidden]), textarea, select")];
  const selector = name ? pw.getByRoleSelector(role, { name }) : pw.getByRoleSelector(role);
  return {
    ref: refFor(element),
    role,
    name: name || (ownText.length <= 80 ? ownText : ""),
    locator: role === "generic" ? "" : pw.asLocator("javascript", selector),
    origin: self.origin,
    url: location.href,
    field: fieldKind(control),
    password: isField(control) && isConcealed(control),
    surroundings: JSON.stringify([
      ["href", "formaction", "type"].map((key) => control.getAttribute(key)),
      control.form?.getAttribute("action"),
      around.textContent.slice(0, 2000),
      fields.slice(0, 100).map((field) => [field.value.slice(0, 2000), field.checked]),
    ]),
  };
}

function elementUnder(x, y) {
  let element = document.elementFromPoint(x, y);
  for (let inner; (inner = element?.shadowRoot?.elementFromPoint(x, y)) && inner !== element; )
    element = inner;
  return element;
}

function* pointsOn(element) {
  const range = document.createRange();
  range.selectNodeContents(element);
  const own = [...element.getClientRects()];
  for (const box of (own.length ? own : [...range.getClientRects()]).slice(0, 5)) {
    const [left, top] = [Math.max(box.left, 0), Math.max(box.top, 0)];
    const width = Math.min(box.right, innerWidth) - left;
    const height = Math.min(box.bottom, innerHeight) - top;
    if (width >= 1 && height >= 1)
      for (const [across, down] of SPOTS) yield { x: left + width * across, y: top + height * down };
  }
}

const reaches = (point, element) => pw.element.expectHitTarget(point, element) === "done";

/** A placeholder or a code editor draws over its own field. An overlay comes from further off. */
function dresses(cover, field) {
  const wrapper = field.parentElement?.parentElement;
  return (
    wrapper?.contains(cover) &&
    !wrapper.matches("html, body, main, form") &&
    [...lineage(cover)].every(
      (each) => each.contains(field) || getComputedStyle(each).position !== "fixed",
    )
  );
}

/** A point at which input reaches the control that the gates judged, and no other. */
function clearPoint(element, control, action) {
  let cover;
  for (const surface of new Set([element, control, ...(control.labels ?? [])]))
    for (const point of pointsOn(surface)) {
      const under = elementUnder(point.x, point.y);
      if (!under) continue;
      const other = controlAround(under) ?? element;
      const isSame = other === control || (nameOf(other) && nameOf(other) === nameOf(control));
      if (reaches(point, surface) && (action !== "mouse" || isSame)) return { point, surface };
      if (action === "keys" && dresses(under, control)) return { point, surface };
      cover ??= controlAround(under) ?? under;
    }
  return { cover };
}

const isMoving = (element) =>
  document
    .getAnimations()
    .some(
      ({ playState, effect }) =>
        playState === "running" &&
        effect.getComputedTiming().endTime < Infinity &&
        effect.target?.contains(element),
    );

const placeOf = (element) => JSON.stringify(element.getBoundingClientRect());

const unusable = (ref, why) => new Problem(`The element ${ref} is ${why}.`, [behind(ref)]);

/** The element and the control that the gates judged, if they are unchanged and can take input. */
function usable(ref, action) {
  const element = elementAt(ref);
  const { control, name } = judged.get(element);
  if (!control.isConnected || nameOf(control) !== name)
    throw final(new Problem(`The ref ${ref} is stale: its element has changed.`, [element]));
  if (!pw.isElementVisible(element) && ![...(control.labels ?? [])].some(pw.isElementVisible))
    throw unusable(ref, "not visible");
  if (["mouse", "keys"].includes(action) && pw.getAriaDisabled(control)) throw unusable(ref, "disabled");
  return { element, control };
}

/** Scrolls if need be, and waits for the element to be visible, enabled, still and uncovered. */
async function reach(ref, action, patience) {
  let scrolled = false;
  const found = await patiently(patience, async () => {
    const { element, control } = cached(() => usable(ref, action));
    if (action !== "keys" && (isMoving(element) || stirredLately())) {
      const before = placeOf(element);
      await nextFrame();
      await nextFrame();
      if (placeOf(element) !== before) throw unusable(ref, "still moving");
    }
    let spot = cached(() => clearPoint(element, control, action));
    if (!spot.point) {
      element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
      scrolled = true;
      spot = cached(() => clearPoint(element, control, action));
    }
    if (spot.point) return { element, control, ...spot };
    if (!spot.cover) throw unusable(ref, "out of view");
    throw new Problem(`The element ${ref} is covered by another, which is listed.`, [spot.cover]);
  });
  return { ...found, scrolled };
}

/** A point of a frame's document, as a point of this one. */
function throughFrame(frame, { x, y }) {
  const box = frame.getBoundingClientRect();
  const style = getComputedStyle(frame);
  return {
    x: box.x + ((frame.clientLeft + parseFloat(style.paddingLeft) + x) * box.width) / frame.offsetWidth,
    y: box.y + ((frame.clientTop + parseFloat(style.paddingTop) + y) * box.height) / frame.offsetHeight,
  };
}
