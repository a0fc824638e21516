"""How Chromium has to be started for the wall to see everything."""

import json
from collections.abc import Sequence
from pathlib import Path

from forge_engine.files import write_private
from forge_engine.web.browser.command import CannotStart
from forge_engine.web.wall.addresses import flag_value
from forge_kernel.canonical import Json

NEVER_PREDICT = 2  # chrome/browser/preloading/preloading_prefs.h
PREFERENCES: dict[str, Json] = {
    # What speculation rules prefetch passes Fetch by, and only this stops it.
    "net": {"network_prediction_options": NEVER_PREDICT},
    # Or the profile would keep what is typed into forms, secrets and codes too.
    "autofill": {"profile_enabled": False, "credit_card_enabled": False},
    # Nobody reads a history or a red underline here, and each costs every page some time.
    "history": {"saving_disabled": True},
    "browser": {"enable_spellchecking": False},
}


def operators_proxy(flags: Sequence[str]) -> str | None:
    for name in ("proxy-pac-url", "proxy-auto-detect", "proxy-bypass-list", "host-rules"):
        if flag_value(flags, name) is not None:
            raise CannotStart(
                f"--{name} would lead around the wall. Remove it from browser.flags in "
                "forge.toml, then run `forge-cockpit mandate sign`."
            )
    return flag_value(flags, "proxy-server") or None


def wall_flags(web: str, sockets: str) -> list[str]:
    return [
        # For a WebSocket, and for nothing else, Chromium prefers the `socks` entry.
        f"--proxy-server=http={web};https={web};socks={sockets}",
        "--proxy-bypass-list=<-loopback>",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",  # the relay resolves
        "--webrtc-ip-handling-policy=disable_non_proxied_udp",
        "--disable-quic",
        # The browser makes these requests for a page, where Fetch does not see them.
        "--disable-blink-features=BackgroundFetch,FedCm,PushMessaging",
        "--disable-features=Reporting,NetworkErrorLogging",
    ]


def pin_preferences(profile: Path) -> None:
    path = profile / "Default" / "Preferences"
    try:
        found = json.loads(path.read_bytes())
        wanted = found | {name: found.get(name, {}) | keys for name, keys in PREFERENCES.items()}
        if wanted == found:
            return
    except (OSError, ValueError, TypeError, AttributeError):
        wanted = PREFERENCES
    try:
        for folder in reversed(path.parents[:4]):
            folder.mkdir(mode=0o700, exist_ok=True)
        write_private(path, json.dumps(wanted).encode())
    except OSError as error:
        raise CannotStart(f"The browser cannot start: {path}: {error.strerror}.") from None
