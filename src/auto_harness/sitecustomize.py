"""Has Python import from the worktree what it would import from the user's checkout.

Python runs this as it starts, after the .pth files through which editable installs add their
folders and finders. It has to load in Python 3.5, and import little.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec


def is_inside(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(os.path.join(folder, ""))


# Filled in when the file is written, since a command may drop variables.
CHECKOUT, WORKTREE = map(os.path.realpath, ["CHECKOUT", "WORKTREE"])
# These may lie in the checkout without being the project's code.
FOREIGN = [
    folder
    for folder in map(os.path.realpath, [WORKTREE, sys.prefix, os.path.dirname(os.__file__)])
    if not is_inside(CHECKOUT, folder)
] + [os.path.realpath(os.path.dirname(__file__))]


def moved(path: str) -> str:
    real = os.path.realpath(path)
    is_foreign = "site-packages" in real.split(os.sep) or any(is_inside(real, it) for it in FOREIGN)
    if is_foreign or not is_inside(real, CHECKOUT):
        return path
    return os.path.normpath(os.path.join(WORKTREE, os.path.relpath(real, CHECKOUT)))


def moved_folders(folders: "Sequence[str]") -> "list[str]":
    # One that the worktree lacks may hold links to files that it has.
    return [moved(it) if os.path.exists(moved(it)) else it for it in folders]


class Redirect:
    def __init__(self, find_spec: "Callable[..., ModuleSpec | None]") -> None:
        self.find_original = find_spec

    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: object = None
    ) -> "ModuleSpec | None":
        spec = self.find_original(name, path and moved_folders(path), target)
        if not (spec and spec.has_location and spec.origin) or moved(spec.origin) == spec.origin:
            return spec
        from importlib.util import spec_from_file_location

        file = moved(spec.origin)
        return spec_from_file_location(name, file) if os.path.exists(file) else None


def run_hidden_sitecustomize() -> None:
    from importlib.machinery import PathFinder

    # Only later folders, or two copies of this file would run each other for ever.
    here = os.path.dirname(__file__)
    spec = PathFinder.find_spec(__name__, sys.path[sys.path.index(here) + 1 :])
    if spec and spec.loader:
        from importlib.util import module_from_spec

        sys.modules[__name__] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[__name__])


try:
    run_hidden_sitecustomize()
finally:
    sys.path[:] = moved_folders(sys.path)
    for finder in sys.meta_path:
        if hasattr(finder, "find_spec"):
            finder.find_spec = Redirect(finder.find_spec).find_spec  # type: ignore[method-assign]
