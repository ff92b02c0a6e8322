"""Seeing through the programs that start a check, such as `mise exec` and `docker compose run`.

`system.programs.unwrap` knows fewer of them, because permissions are built on it.
"""

import re
from typing import NamedTuple

from onward.system.programs import Words, program_name, unwrap

_PACKAGE_FLAGS = "--filter -F -C --dir --cwd --prefix -w --workspace --package -p"
_UV_FLAGS = "--directory --project --with --python -p --extra --group --package --env-file"
_CONTAINER_FLAGS = (
    "-f --file -p --project-name --profile --env-file -e --env -v --volume -w --workdir -u --user "
    "--name --network --platform --entrypoint --mount -n --namespace -c --container"
)


class _Wrapper(NamedTuple):
    verbs: str = ""  # one of these stands before the command
    flags: str = ""  # those that take a value
    operands: int = 0  # the words before the command, such as a container's name
    remote: bool = False


_CONTAINER = _Wrapper("exec run", _CONTAINER_FLAGS, 1, remote=True)
_WRAPPERS = {
    **dict.fromkeys(("docker", "podman", "docker-compose", "kubectl"), _CONTAINER),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), _Wrapper("exec x dlx", _PACKAGE_FLAGS)),
    **dict.fromkeys(("conda", "mamba", "micromamba"), _Wrapper("run", "-n --name -p --prefix")),
    **dict.fromkeys(("poetry", "pipx", "rye", "rustup"), _Wrapper("run", "-C --directory -P")),
    **dict.fromkeys(("asdf", "rbenv", "pyenv", "opam", "composer"), _Wrapper("exec")),
    **dict.fromkeys(
        "command exec stdbuf caffeinate corepack cross-env xcrun c8 nyc pnpx fvm unbuffer chronic "
        "setsid rtk".split(),
        _Wrapper(),
    ),
    "uv": _Wrapper("run", _UV_FLAGS),
    "go": _Wrapper("tool run"),
    "env": _Wrapper(flags="-C --chdir -u"),
    "gtimeout": _Wrapper(flags="-s -k", operands=1),
    "taskset": _Wrapper(operands=1),
    "flock": _Wrapper(operands=1),
    "direnv": _Wrapper("exec", operands=1),
    "dotenv": _Wrapper(flags="-e -f -c"),
    "sudo": _Wrapper(flags="-u"),
    "xargs": _Wrapper(flags="-n -P -I", remote=True),  # with no input, it may run nothing
    "ssh": _Wrapper(flags="-i -p -o -l -J -F", operands=1, remote=True),
    **dict.fromkeys(("sail", "ddev", "lando"), _Wrapper(remote=True)),
}
# These take the command after a marker, such as the `--` of `mise exec node@22 -- npm test`.
_MARKED = "mise nix devbox devenv op doppler infisical dotenvx fnox flox volta fnm".split()
_MARKERS = ("--", "-c", "--command")
_PLACE_FLAGS = "--filter -F -C --dir --cwd --prefix -w --workspace --directory --chdir".split()


class Started(NamedTuple):
    words: Words
    places: Words = ()  # the folders or packages that the wrappers chose
    remote: bool = False  # it may have run on other files than the folder's


def see_through(words: Words) -> Started:
    started = Started(unwrap(words))
    for _ in range(8):
        if not (started.words and (inner := _started_by(started.words))):
            break
        places = (*started.places, *inner.places)
        started = Started(unwrap(inner.words), places, started.remote or inner.remote)
    return started


def _started_by(words: Words) -> Started | None:
    name = program_name(words[0])
    if "$" in name and words[1:2] == ("-m",):  # `$PYTHON -m pytest`, which may be any program
        return Started(words[2:], remote=True)
    if name.endswith("[@]}") and words[1:]:  # `env "${SETTINGS[@]}" make test`
        return _after(_Wrapper(remote=True), words[1:])
    if name in _MARKED:
        is_task = name == "mise" and words[1:2] not in (("exec",), ("x",))
        at = next((at for at, word in enumerate(words[:-1]) if word in _MARKERS), None)
        return None if is_task or at is None else Started(words[at + 1 :])
    wrapper = _WRAPPERS.get(name)
    is_lookup = name == "command" and words[1:2] in (("-v",), ("-V",))
    return _after(wrapper, words[1:]) if wrapper and not is_lookup else None


def _after(wrapper: _Wrapper, rest: Words) -> Started | None:
    verbs, operands, places = wrapper.verbs.split(), wrapper.operands, list[str]()
    while rest:
        word, width = rest[0], 1
        if word.startswith("-"):
            width += word in wrapper.flags.split()
            if word.partition("=")[0] in _PLACE_FLAGS or word == "-r":
                places.append(rest[:width][-1])
        elif word in verbs:
            verbs = []
        elif verbs and word not in ("compose", "container", "tool"):
            return None
        elif not verbs and not re.match(r"\w+=", word):
            if not operands:
                return Started(rest, tuple(places), wrapper.remote)
            operands -= 1
        rest = rest[width:]
    return None
