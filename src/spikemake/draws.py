"""The random numbers that fix an encoder's spikes outside training: one for each step, pixel and colour."""

WHITE = 255  # draws are uniform below it, so white always fires and black never
SIDE = 64  # over a larger image they repeat


def table_shape(steps: int) -> tuple[int, ...]:
    return steps, SIDE, SIDE, 3
