"""The series as ordinary `git format-patch` files, with a cover letter for each part."""

import tempfile
from pathlib import Path

from rngcert.errors import CommandError
from rngcert.patches.atomic import replace_files
from rngcert.patches.carry import Plan
from rngcert.patches.git import Git
from rngcert.patches.text import encode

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
    files |= _cover_letters(plan, list(files), folder)
    replace_files(folder, files)
    return list(files)


def _cover_letters(plan: Plan, mails: list[Path], folder: Path) -> dict[Path, bytes]:
    """They are not named `*.patch`, so that `git am *.patch` passes them by."""
    kept = [name for name, patch in plan.base.patches.items() if patch.subject not in plan.skipped]
    mail_of = dict(zip(kept, mails, strict=False))
    letters = {}
    for number, (part, names) in enumerate(plan.base.by_part().items(), 1):
        if own := "".join(f"- `{mail_of[name].name}`\n" for name in names if name in mail_of):
            text = f"{plan.base.cover_letter(part)}\n## Patches\n\n{own}"
            letters[folder / f"cover-{number}-{part}.md"] = encode(text)
    return letters
