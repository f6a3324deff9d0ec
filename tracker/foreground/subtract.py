"""The per-pixel loops of background subtraction."""

import numpy as np

from tracker.compiled import as_variable, kernel, leaf, part
from tracker.foreground.codes import BRIGHTER, DARKER_THAN, FAINT, SAME, TEXTURED, TINTED, UNSEEN
from tracker.foreground.light import BAND_ROWS

F32 = np.float32
I16 = np.int16

# Planes of the background model.
LUMA, BLUE, RED, NOISE = 0, 1, 2, 3

LEAST_CHANGE = 5.0  # grey levels
NOISE_MULTIPLE = 3.5  # of the mean absolute difference
NOISE_RATE = 0.08  # at most, for one lesson
LEAST_TINT = 5.0
SKY_TINT = 9.0  # shade is lit by the sky alone, so a full shadow may be this much bluer
TEXTURE_STEP = 22  # in the ratio plane, where the background is 128
TILE_ROWS, TILE_COLUMNS, STIRRED_PIXELS = BAND_ROWS, 32, 3  # a tile with fewer changed pixels is taken as unchanged
DARK_FLOOR = 6.0  # keeps ratios to a black background finite


@kernel
def compare(planes: np.ndarray, model: np.ndarray, gain: np.ndarray, black: float, out: np.ndarray) -> None:
    """Fill `out` with the code, the expected luma, the two tints (about 128) and the ratio to the background."""
    work, (_, height, width) = np.empty((4, planes.shape[2]), F32), planes.shape
    stirred = np.empty(width, np.uint8)
    for top in range(0, height, TILE_ROWS):
        rows, light = range(top, min(top + TILE_ROWS, height)), gain[top // BAND_ROWS]
        _glance(planes, model, light, F32(black), rows, stirred, out)
        start = as_variable(0)
        for left in range(0, width + TILE_COLUMNS, TILE_COLUMNS):
            if left >= width or _total(stirred[left : left + TILE_COLUMNS]) < STIRRED_PIXELS:
                for row in rows if start < min(left, width) else range(0):
                    _compare_run(planes, model, light, F32(black), row, (start, left), work, out)
                start = left + TILE_COLUMNS


@part
def _glance(
    planes: np.ndarray,
    model: np.ndarray,
    light: np.ndarray,
    black: F32,
    rows: range,
    stirred: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill the rows as if nothing had changed, and count in each column the pixels that may have."""
    for k in range(len(stirred)):
        stirred[k] = 0
    noise = model[NOISE, rows.start]  # one row stands for all: the time goes on fetching memory
    for row in rows:
        luma, old, backdrop = planes[0, row], model[LUMA, row], out[1, row]
        for k in range(len(luma)):
            expected = min(old[k] * light[k] + black, F32(255))
            backdrop[k] = np.int32(expected + F32(0.49))
            stirred[k] += abs(F32(luma[k]) - expected) > max(F32(LEAST_CHANGE), F32(NOISE_MULTIPLE) * noise[k])
        for plane, level in ((0, SAME), (2, 128), (3, 128), (4, 128)):
            line = out[plane, row]
            for k in range(len(line)):
                line[k] = level
    for plane in (BLUE, RED):
        chroma, old = planes[plane, rows.start], model[plane, rows.start]
        for k in range(len(chroma)):
            stirred[k] += abs(F32(chroma[k]) - F32(128) - old[k] * light[k]) > F32(LEAST_TINT)


@part
def _total(counts: np.ndarray) -> int:
    total = np.int32(0)
    for k in range(len(counts)):
        total = np.int32(total + counts[k])
    return int(total)


@part
def _compare_run(
    planes: np.ndarray, model: np.ndarray, gain: np.ndarray, black: F32, row: int, span: tuple[int, int],
    work: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    # Short loops over few arrays, because the compiler gives up vectorising a long one.
    a, b = span
    expected, ratio, code, tint, light = work[0, a:b], work[1, a:b], work[2, a:b], work[3, a:b], gain[a:b]
    _expect(planes[0, row, a:b], model[LUMA, row, a:b], light, black, expected, ratio)
    for k in range(len(tint)):
        tint[k] = 0
    for plane in (BLUE, RED):
        _tint(planes[plane, row, a:b], model[plane, row, a:b], light, ratio, tint, out[plane + 1, row, a:b])
    _store(ratio, F32(128), out[4, row, a:b])
    _classify(expected, ratio, model[NOISE, row, a:b], tint, code)
    _store(code, F32(1), out[0, row, a:b])


@part
def _expect(
    luma: np.ndarray, old: np.ndarray, gain: np.ndarray, black: F32, expected: np.ndarray, ratio: np.ndarray
) -> None:
    for k in range(len(luma)):
        expected[k] = min(old[k] * gain[k], F32(255) - black)
        ratio[k] = (max(F32(luma[k]) - black, F32(0)) + F32(DARK_FLOOR)) / (expected[k] + F32(DARK_FLOOR))


@part
def _tint(
    chroma: np.ndarray, old: np.ndarray, gain: np.ndarray, ratio: np.ndarray, total: np.ndarray, out: np.ndarray
) -> None:
    """Shade weakens a colour as much as it darkens it; the tint is the change beyond that."""
    for k in range(len(chroma)):
        change = F32(chroma[k]) - F32(128) - old[k] * gain[k] * min(ratio[k], F32(1))
        total[k] += abs(change)
        out[k] = np.int32(min(max(change + F32(128.5), F32(0)), F32(255)))


@part
def _store(values: np.ndarray, scale: F32, out: np.ndarray) -> None:
    for k in range(len(values)):
        out[k] = np.int32(min(values[k] * scale, F32(255)))


@part
def _classify(expected: np.ndarray, ratios: np.ndarray, noise: np.ndarray, tint: np.ndarray, code: np.ndarray) -> None:
    for k in range(len(code)):
        ratio, least = ratios[k], max(F32(LEAST_CHANGE), F32(NOISE_MULTIPLE) * noise[k])
        change = (ratio - F32(1)) * (expected[k] + F32(DARK_FLOOR))
        darker = F32(FAINT)
        darker += F32(ratio < F32(DARKER_THAN[0])) + F32(ratio < F32(DARKER_THAN[1]))
        darker += F32(ratio < F32(DARKER_THAN[2])) + F32(ratio < F32(DARKER_THAN[3]))
        darker += F32(ratio < F32(DARKER_THAN[4]))
        allowed = F32(LEAST_TINT) + F32(0.4) * least + F32(SKY_TINT) * max(F32(1) - ratio, F32(0))
        code[k] = (
            F32(BRIGHTER) * F32(change > least) + darker * F32(change < -least) + F32(TINTED) * F32(tint[k] > allowed)
        )


@leaf
def mark_texture(code: np.ndarray, ratio: np.ndarray, luma: np.ndarray, unseen: np.ndarray) -> None:
    """Flag changed pixels with an edge that is not the road's own: a shadow is smooth inside, a vehicle is not."""
    height = len(code)
    for row in range(height):
        up, down, line, hidden = max(row - 1, 0), min(row + 1, height - 1), code[row], unseen[row]
        inner = line[1:-1]
        ratios = ratio[row, :-2], ratio[row, 2:], ratio[up, 1:], ratio[down, 1:]
        lumas = luma[row, :-2], luma[row, 2:], luma[up, 1:], luma[down, 1:]
        for k in range(len(inner)):
            is_edge = (_contrast(ratios, k) > I16(TEXTURE_STEP)) & (_contrast(lumas, k) > I16(2 * LEAST_CHANGE))
            inner[k] |= np.uint8(TEXTURED) if is_edge & (inner[k] != SAME) else np.uint8(0)
        for k in range(len(line)):
            line[k] = max(line[k], np.uint8(UNSEEN * (hidden[k] != 0)))


@part
def _contrast(sides: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray], k: int) -> I16:
    left, right, above, below = sides[0][k], sides[1][k], sides[2][k], sides[3][k]
    return I16(I16(max(left, right) - min(left, right)) + I16(max(above, below) - min(above, below)))


@leaf
def learning_rates(
    code: np.ndarray, busy: np.ndarray, same: int, changed: int, rows: tuple[int, int], rates: np.ndarray
) -> None:
    """Fill the rows (first, step) of `rates`: nothing is learned where nothing is seen, or within two pixels of a
    vehicle."""
    for row in range(rows[0], len(code), rows[1]):
        codes, out = code[row], rates[row]
        for k in range(len(out)):
            out[k] = np.uint8(same * (codes[k] == SAME) + changed * ((codes[k] != SAME) & (codes[k] != UNSEEN)))
        for near in (max(row - 2, 0), min(row + 2, len(code) - 1)):
            _clear_under(busy[near, 2:], out[:-2])
            _clear_under(busy[near, :-2], out[2:])


@part
def _clear_under(busy: np.ndarray, rates: np.ndarray) -> None:
    for k in range(len(rates)):
        rates[k] *= busy[k] == 0


@leaf
def learn(
    planes: np.ndarray, model: np.ndarray, gain: np.ndarray, black: float, rates: np.ndarray, rows: tuple[int, int]
) -> None:
    """Move the model's rows (first, step) toward the picture, each pixel by its own rate out of 255."""
    for row in range(rows[0], planes.shape[1], rows[1]):
        luma, blue, red = planes[0, row], planes[1, row], planes[2, row]
        light, shares = gain[row // BAND_ROWS], rates[row]
        old_luma, old_blue, old_red, noise = model[LUMA, row], model[BLUE, row], model[RED, row], model[NOISE, row]
        _learn_colour(blue, old_blue, light, shares)
        _learn_colour(red, old_red, light, shares)
        for k in range(len(luma)):
            rate = F32(shares[k]) * F32(1 / 255)
            change = max(F32(luma[k]) - F32(black), F32(0)) / light[k] - old_luma[k]
            old_luma[k] += rate * change
            # Capped, so that a passing object that nothing tracks cannot pass for noise.
            size = min(abs(change) * light[k], F32(3) * noise[k] + F32(1))
            noise[k] += min(rate, F32(NOISE_RATE)) * (size - noise[k])


@part
def _learn_colour(chroma: np.ndarray, old: np.ndarray, light: np.ndarray, shares: np.ndarray) -> None:
    for k in range(len(chroma)):
        old[k] += F32(shares[k]) * F32(1 / 255) * ((F32(chroma[k]) - F32(128)) / light[k] - old[k])


@leaf
def learn_detail(luma: np.ndarray, detail: np.ndarray, rates: np.ndarray, gain: np.ndarray, black: float) -> None:
    """`learn` for a strip of the full-size background, whose rates and gain are given at its own size."""
    for row in range(luma.shape[0]):
        seen, old, shares, light = luma[row], detail[row], rates[row], gain[row]
        for k in range(len(seen)):
            lit = (F32(seen[k]) - F32(black)) / light[k] + F32(black)
            mixed = F32(old[k]) + F32(shares[k]) * F32(1 / 255) * (lit - F32(old[k]))
            old[k] = np.int32(min(max(mixed + F32(0.5), F32(0)), F32(255)))
