"""The series as ordinary `git format-patch` files."""

import tempfile
from pathlib import Path

from rngcert.errors import CommandError
from rngcert.patches.atomic import replace_files
from rngcert.patches.carry import Plan
from rngcert.patches.git import Git

# Each overrides a setting that would make the files unrepeatable or unfit for a plain `git am`.
_OPTIONS = (
    "--zero-commit",
    "--full-index",
    "--unified=3",
    "--src-prefix=a/",
    "--dst-prefix=b/",
    "--suffix=.patch",
    "--no-attach",
    "--no-base",
    "--no-cover-letter",
    "--no-from",
    "--no-signature",
    "--no-signoff",
    "--no-thread",
)


def write_mail(scratch: Git, plan: Plan, folder: Path) -> list[Path]:
    with tempfile.TemporaryDirectory(prefix="rngcert-") as staging:
        scratch("format-patch", *_OPTIONS, "--output-directory", staging, plan.span)
        files = {folder / file.name: file.read_bytes() for file in sorted(Path(staging).iterdir())}
    for file in folder.glob("*.patch"):
        if not file.is_file() or files.get(file) != file.read_bytes():
            raise CommandError(
                f"{folder} holds other patches, such as {file.name}. Remove them, or name "
                "another folder with --output."
            )
    replace_files(folder, files)
    return list(files)
