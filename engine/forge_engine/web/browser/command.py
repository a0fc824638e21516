"""Which Chromium to run, and with what flags."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from forge_kernel.errors import ForgeError

NAMES = ("chromium", "chromium-browser", "google-chrome-stable", "google-chrome", "chrome")
WIDTH, HEIGHT = 1280, 720

_QUIET = (  # Chromium says nothing on the network on its own account, and asks nothing
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-client-side-phishing-detection",
    "--disable-component-extensions-with-background-pages",
    "--disable-component-update",
    "--disable-default-apps",
    "--disable-domain-reliability",
    "--disable-extensions",
    "--disable-field-trial-config",
    "--disable-search-engine-choice-screen",
    "--disable-sync",
    "--deny-permission-prompts",
    "--hide-crash-restore-bubble",
    "--metrics-recording-only",
    "--mute-audio",
    "--no-default-browser-check",
    "--no-first-run",
    "--no-pings",
    "--password-store=basic",
    "--disable-features=AutofillServerCommunication,MediaRouter,NetworkTimeServiceQuerying,"
    "OptimizationHints,Translate,WebUIOmniboxPopup,WebUIOmniboxAimPopup",
)
_DRIVEN = (
    "--remote-debugging-pipe",
    "--no-startup-window",  # no page exists before the wall does
    "--disable-back-forward-cache",  # a page that comes back from it fires no load event
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--disable-hang-monitor",
    "--disable-ipc-flooding-protection",
    "--allow-pre-commit-input",  # or a click that comes before the first paint is dropped
    "--disable-features=PaintHolding",
    "--disable-features=RenderDocument",  # a new frame for each page costs a third of a load
    "--disable-features=DeferRendererTasksAfterInput",  # or an answer waits for the next frame
    "--disable-features=DIPS",  # bounce tracking's notes, which cost each input a database write
    "--disable-gpu-compositing",  # with no GPU it would be emulated; WebGL stays
    # Or V8 compiles in each new document, at once, what ran hot in the last: our own script.
    "--js-flags=--no-profile-guided-optimization",
    "--enable-aggressive-domstorage-flushing",  # localStorage reaches the disk in 1 s, not 5
    f"--window-size={WIDTH},{HEIGHT}",
)
_HEADED = ("--ozone-platform=x11",)
_HEADLESS = ("--headless", f"--screen-info={{{WIDTH}x{HEIGHT}}}")
_LISTS = ("--disable-features", "--enable-features", "--disable-blink-features")


class CannotStart(ForgeError):
    """The browser did not come up."""


def find_chromium(chosen: Path | None = None) -> Path:
    if chosen:
        if not (chosen.is_file() and os.access(chosen, os.X_OK)):
            raise CannotStart(
                f"{chosen} is not a program that can be run. Correct browser.executable in "
                "forge.toml, then run `forge-cockpit mandate sign`."
            )
        return chosen
    for name in NAMES:
        if found := shutil.which(name):
            return Path(found).absolute()
    if builds := _playwright_builds():
        return builds[-1]
    raise CannotStart(
        "No Chromium was found. Install your system's (`apt install chromium`), run "
        "`playwright install chromium`, or set browser.executable in forge.toml."
    )


def _playwright_builds() -> list[Path]:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = Path(os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or cache / "ms-playwright")
    builds = folder.absolute().glob("chromium-[0-9]*/chrome-linux*/chrome")
    return sorted(builds, key=lambda build: (len(build.parts[-3]), build.parts[-3]))


def flags(profile: Path, *, headed: bool, more: Iterable[str]) -> list[str]:
    chosen = [*_QUIET, *_DRIVEN, *more, f"--user-data-dir={profile}"]
    if any(flag.startswith("--proxy-server=") for flag in chosen):  # the wall's, which must count
        chosen = [flag for flag in chosen if flag.partition("=")[0] != "--no-proxy-server"]
    chosen = [*(_HEADED if headed else _HEADLESS), *chosen]
    if os.geteuid() == 0:  # Chromium refuses to run its sandbox as root
        chosen.append("--no-sandbox")
    for name in _LISTS:  # of a repeated flag Chromium reads only the last
        if values := [flag.partition("=")[2] for flag in chosen if flag.startswith(f"{name}=")]:
            chosen = [flag for flag in chosen if not flag.startswith(f"{name}=")]
            chosen.append(f"{name}={','.join(values)}")
    return chosen
