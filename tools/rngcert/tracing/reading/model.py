"""A trace in memory, and what the readers find in it. schema.json explains the fields."""

import marshal
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Position = int | str


@dataclass(slots=True, eq=False)
class Place:
    process: str
    op: str
    stream: str
    rank: int
    thread: str
    torch: str
    worker: int | None = None
    file: str = ""
    line: int = 0
    code: str = ""
    within: str = ""
    module: str = ""
    via: str = ""
    parameters: str = ""
    shape: tuple[int, ...] | None = None
    strides: tuple[int, ...] | None = None
    misaligned: int = 0
    dtype: str = ""
    device: str = ""
    portable: bool = False
    threads: int = 0
    gpu: str = ""
    #: The index of its trace among those that are read together.
    run: int = 0

    @property
    def device_type(self) -> str:
        return self.device.partition(":")[0]

    @property
    def is_range(self) -> bool:
        """Whether it stands for any number of draws."""
        return not self.dtype

    @property
    def is_a_loaders_seed(self) -> bool:
        return (self.via, self.op, self.shape) == ("loader", "random", ())

    @property
    def is_inductors_seeds(self) -> bool:
        return self.via == "inductor" and self.parameters.startswith(f"low={-(2**63)} ")


@dataclass(slots=True, eq=False)
class Set:
    """A seeding or a restoring."""

    place: Place
    generator: str
    seed: int | None
    position: Position
    #: How many draws came before it.
    number: int
    #: The one that first gave this generator this seed, unless this one did.
    seeding: "Set | None"

    @property
    def origin(self) -> "Set":
        """The call that chose the seed. One that only restored a state did not."""
        return self if "seed" in self.place.op else self.seeding or self


@dataclass(slots=True, eq=False)
class Draw:
    place: Place
    generator: str
    seed: int | None
    start: Position
    end: Position
    #: Its values, marshalled, as a list of them takes three times the memory.
    packed: bytes | None
    number: int
    #: The latest one of its generator.
    set: Set | None

    @property
    def values(self) -> list[float | None] | None:
        return marshal.loads(self.packed) if self.packed else None

    @property
    def is_default(self) -> bool:
        return not self.generator.startswith("Generator")


@dataclass
class Trace:
    name: str
    draws: list[Draw] = field(default_factory=list)
    sets: list[Set] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)
    unseen: dict[str, None] = field(default_factory=dict)
    finished: bool = False

    def without_recomputation(self) -> list[Draw]:
        """Leaves out each draw of a backward pass that repeats one of a forward pass."""

        def key(draw: Draw) -> tuple[Any, ...]:
            place = draw.place
            return place.process, draw.generator, draw.seed, draw.start, place.op, place.shape

        backward = {key(draw) for draw in self.draws if draw.place.thread == "backward"}
        if not backward:
            return self.draws
        kept = []
        modules: dict[tuple[Any, ...], str] = {}
        for draw in self.draws:
            if (same := key(draw)) in backward:
                own, first = draw.place.module, modules.get(same)
                if draw.place.thread != "backward":
                    modules[same] = own
                elif first is not None and (own == first or not (own and first)):
                    continue
            kept.append(draw)
        return kept


class Cause(NamedTuple):
    title: str
    why: str
    advice: str = ""


@dataclass
class Finding:
    """One cause, the first draws that show it, and how often it was seen."""

    cause: Cause
    draws: list[Draw]
    #: The calls that put the generators where they were.
    sets: list[Set]
    count: int = 1
    is_note: bool = False
