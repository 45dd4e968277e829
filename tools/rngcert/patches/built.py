"""Which stored series a build of torch_xla was made from."""

from pathlib import Path

from rngcert.errors import CommandError
from rngcert.patches import checkout
from rngcert.patches.restore import restore
from rngcert.patches.series import installed_series, select


def identify(folder: Path, commit: str, series: Path | None) -> dict[str, str]:
    """The base, last part and digest of the series that gives just the files of `commit`."""
    git = checkout.open_checkout(folder)
    tree = git.tree(git.commit(commit))
    bases = select((series or installed_series()).absolute())
    with git.scratch() as scratch:
        for base in (base for base in bases if git.find_commit(base.commit)):
            commits = restore(scratch, base)
            for part, length in (base.parts or {"all": len(commits)}).items():
                if scratch.tree(commits[length - 1]) == tree:
                    digest = base.through(part if base.parts else None).digest()
                    return {"base": base.name, "through": part, "digest": digest}
    raise CommandError(
        f"torch_xla was built from {commit[:10]}, which is not the series in {bases[0].series} "
        "on one of its bases. Apply the series again and rebuild, or export your changes first."
    )
