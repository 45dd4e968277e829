"""The folder that holds the stored series: a list per base, the patches and the plain files."""

import hashlib
import importlib.util
import json
import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from pathlib import Path

from rngcert.errors import CommandError
from rngcert.patches import amendments, patchfile, sharing
from rngcert.patches.patchfile import Change, Edit, Patch, PlainFile
from rngcert.patches.text import decode, encode, indented

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

LIST_FILE = "series.toml"
FILES = "files"
COVERS = "covers"
COMMITS = "commits"
# The second adds parts. The third moves the patches from each base's folder to COMMITS.
FORMATS = (1, 2, 3)


@dataclass(frozen=True)
class Base:
    """The series as it is stored for one upstream commit."""

    series: Path
    name: str
    commit: str
    patches: Mapping[str, Patch]  # By file name, in order.
    parts: Mapping[str, int] = field(default_factory=dict)  # How many patches lead to each's end.
    format: int = FORMATS[-1]
    left_out: Mapping[str, Patch] = field(default_factory=dict)  # What `through` has cut off.

    @property
    def _every_patch(self) -> list[tuple[str, Patch]]:
        return [*self.patches.items(), *self.left_out.items()]

    def length(self, part: str | None) -> int:
        """The number of patches up to the end of `part`, or of the series."""
        if part is not None and part not in self.parts:
            has = f"It has {', '.join(self.parts)}" if self.parts else "It is stored in one piece"
            raise CommandError(f"base {self.name} has no part named {part}. {has}.")
        return len(self.patches) if part is None else self.parts[part]

    def through(self, part: str | None) -> "Base":
        """The series without the parts that follow `part`."""
        length = self.length(part)
        parts = {name: end for name, end in self.parts.items() if end <= length}
        every = self._every_patch
        patches, left_out = dict(every[:length]), dict(every[length:])
        return replace(self, patches=patches, parts=parts, left_out=left_out)

    def by_part(self) -> dict[str, list[str]]:
        """The file names of each part's patches."""
        bounds = zip(self.parts, pairwise([0, *self.parts.values()]), strict=True)
        return {part: list(self.patches)[start:end] for part, (start, end) in bounds}

    def cover_letter(self, part: str) -> str:
        file = self._inside(self.series / COVERS / f"{part}.md")
        return decode(_read(file)) if file.exists() else f"# {part}\n"

    @property
    def folder(self) -> Path:
        return self.series / self.name

    @property
    def shares_patches(self) -> bool:
        return self.format >= 3

    @property
    def patch_folder(self) -> Path:
        return self.series / COMMITS if self.shares_patches else self.folder

    @property
    def paths(self) -> set[str]:
        return {change.path for patch in self.patches.values() for change in patch.changes}

    @property
    def edited_paths(self) -> set[str]:
        """The files that must be there for some patch to change or delete them."""
        changes = (change for patch in self.patches.values() for change in patch.changes)
        return {change.path for change in changes if isinstance(change, Edit) and change.before}

    @property
    def plain_paths(self) -> set[str]:
        changes = (change for patch in self.patches.values() for change in patch.changes)
        return {change.path for change in changes if isinstance(change, PlainFile)}

    def shared_copy(self, path: str) -> Path:
        return self._inside(self.series / FILES / path)

    def own_copy(self, path: str) -> Path:
        return self._inside(self.folder / FILES / path)

    def plain_copy(self, path: str) -> Path:
        """This base's own copy of a file if it has one, and otherwise the shared one."""
        own = self.own_copy(path)
        return own if own.is_file() else self.shared_copy(path)

    def plain_content(self, path: str, after: str) -> bytes:
        """A plain file as the patch with the file name `after` leaves it."""
        content = _read(self.plain_copy(path))
        for name, patch in reversed(self._every_patch):
            if name == after:
                break
            for change in patch.changes:
                if isinstance(change, PlainFile) and change.path == path:
                    try:
                        content = encode(amendments.undo(change.amendments, decode(content)))
                    except LookupError as error:
                        raise CommandError(
                            f"{self.patch_folder / name} amends {self.plain_copy(path)}, which "
                            f"must therefore have these lines just once:{indented(*error.args)}\n"
                            "If you have edited them in one of the two files, do so in both."
                        ) from None
        return content

    def list_and_patches(self, *others: "Base") -> dict[Path, bytes]:
        """What to store for this base, apart from plain files, in the newest format.

        The patches are those of `others` too, as bases share their files.
        """
        versions: dict[str, dict[str, Patch]] = {}
        for base in (self, *others):
            for name, patch in base.patches.items():
                versions.setdefault(name, {})[base.name] = patch
        texts = {self.series / COMMITS / name: sharing.combine(versions[name]) for name in versions}
        texts[self.folder / LIST_FILE] = self._listing()
        return {self._inside(file): encode(text) for file, text in texts.items()}

    def digest(self) -> str:
        patches = (
            sorted(self._code(name, change) for change in patch.changes if is_code(change.path))
            for name, patch in self.patches.items()
        )
        return hashlib.sha256(encode(json.dumps([self.commit, *filter(None, patches)]))).hexdigest()

    def _code(self, name: str, change: Change) -> str:
        """What the digest covers of a change. It does not depend on the stored format."""
        if isinstance(change, Edit):
            hunks = [(hunk.start, hunk.stop, hunk.lines) for hunk in change.hunks]
            return json.dumps([change.path, change.before, change.after, hunks])
        return json.dumps([change.path, change.mode, decode(self.plain_content(change.path, name))])

    def _listing(self) -> str:
        # Not a TOML library's work, so that patching needs nothing but git.
        def names(files: Sequence[str]) -> str:
            return "patches = [\n" + "".join(f"    {json.dumps(each)},\n" for each in files) + "]\n"

        head = f'format = {FORMATS[-1]}\ncommit = "{self.commit}"\n'
        parts = (
            f'\n[[parts]]\nname = "{p}"\n{names(files)}' for p, files in self.by_part().items()
        )
        return head + ("".join(parts) or names(list(self.patches)))

    def _inside(self, file: Path) -> Path:
        if not Path(os.path.realpath(file)).is_relative_to(os.path.realpath(self.series)):
            raise CommandError(f"{file} leads out of the series through a symbolic link.")
        return file


def is_code(path: str) -> bool:
    return not path.startswith("test/") and not path.endswith((".md", ".rst"))


def series_digest(
    series_dir: str | os.PathLike[str], base_name: str, through: str | None = None
) -> str:
    """SHA-256, in hex, of the code that a base's series gives.

    Tests, documentation files and messages do not count. Nor do authors, dates, the names of
    patch files, other bases or parts after `through`.
    """
    return select(Path(series_dir), base_name)[0].through(through).digest()


def installed_series() -> Path:
    # importlib.resources fails on a namespace package that is installed in editable mode.
    spec = importlib.util.find_spec("rngcert_patches")
    for location in (spec and spec.submodule_search_locations) or ():
        if Path(location).is_dir():
            return Path(location)
    raise CommandError("no series is installed. Reinstall rngcert, or pass --series DIR.")


def check_name(name: str, what: str = "base") -> None:
    reserved = (FILES, COVERS, COMMITS) if what == "base" else (FILES, COVERS)
    if name in reserved or not re.fullmatch(r"\w+([-.]\w+)*", name, re.ASCII):
        raise CommandError(
            f"{name!r} cannot name a {what}. Use letters, digits, `.`, `-` and `_`, "
            f"and none of: {', '.join(reserved)}."
        )


def base_names(series: Path) -> list[str]:
    return sorted(file.parent.name for file in series.glob(f"*/{LIST_FILE}"))


def select(series: Path, name: str | None = None) -> Sequence[Base]:
    """Loads the base of that name, or all of them."""
    names = base_names(series)
    if not names:
        raise CommandError(f"{series} holds no series: no subfolder has a {LIST_FILE}.")
    if name is not None and name not in names:
        raise CommandError(f"{series} has no base named {name}. It has {', '.join(names)}.")
    return [load(series, each) for each in names if name in (None, each)]


def load(series: Path, name: str) -> Base:
    list_file = series / name / LIST_FILE
    version, commit, listed, parts = _read_list(list_file)
    base = Base(series, name, commit, {}, parts, version)
    folder = base.patch_folder
    texts = {file.name: decode(_read(file)) for file in folder.glob(f"*{patchfile.SUFFIX}")}
    own = {
        each
        for each, text in sorted(texts.items())
        if not base.shares_patches or name in sharing.bases_of(text, str(folder / each))
    }
    problems = [
        f"{each} is listed but " + (f"its `Bases:` lack {name}" if each in texts else "absent")
        for each in listed
        if each not in own
    ]
    problems += [f"{each} is not listed" for each in sorted(own.difference(listed))]
    problems += [f"{each} is listed twice" for each in sorted(own) if listed.count(each) > 1]
    if problems:
        raise CommandError(f"{list_file} does not match {folder}:{indented(*problems)}")
    parse = partial(sharing.version_for, name) if base.shares_patches else patchfile.parse
    return replace(base, patches={each: parse(texts[each], str(folder / each)) for each in listed})


def _read_list(file: Path) -> tuple[int, str, list[str], dict[str, int]]:
    try:
        listing = tomllib.loads(decode(_read(file)))
    except tomllib.TOMLDecodeError as error:
        raise CommandError(f"{file} is not TOML: {error}.") from error
    version, commit = listing.get("format"), listing.get("commit")
    if version not in FORMATS:
        raise CommandError(f"{file} has format {version}, and this rngcert reads 1 to 3.")
    if not (isinstance(commit, str) and re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", commit)):
        raise CommandError(f"{file}: `commit` must be a full commit id.")
    if version == 1 or (version == 3 and "patches" in listing):
        return version, commit, _patch_names(file, listing), {}
    tables = listing.get("parts")
    if not (isinstance(tables, list) and tables and all(isinstance(t, dict) for t in tables)):
        raise CommandError(f"{file}: there must be one or more `[[parts]]`.")
    listed: list[str] = []
    parts: dict[str, int] = {}
    for table in tables:
        name = table.get("name")
        if not isinstance(name, str) or name in parts:
            raise CommandError(f"{file}: each part must have a `name` of its own.")
        check_name(name, f"part in {file}")
        listed += _patch_names(file, table)
        parts[name] = len(listed)
    return version, commit, listed, parts


def _patch_names(file: Path, table: Mapping[str, object]) -> list[str]:
    listed = table.get("patches")
    if not (isinstance(listed, list) and listed and all(isinstance(each, str) for each in listed)):
        raise CommandError(f"{file}: `patches` must list one or more file names.")
    return listed


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise CommandError(f"cannot read {file}, part of the series: {error.strerror}.") from error
