# cython: language_level=3, annotation_typing=False, boundscheck=True, wraparound=False, initializedcheck=False
# cython: show_performance_hints=False
"""The hot loops. Cython compiles this file with the types in `kernel.pxd`; uncompiled, it gives the same results.

Every function works on one window of bytes in memory and stops at the first thing that it cannot take whole.
Saying what that thing is falls to slower code. Nothing here allocates, and no value outgrows 63 bits.
"""

from array import array
from collections.abc import MutableSequence, Sequence

try:
    import cython
except ImportError:
    from protoloupe.wire import uncompiled as cython  # type: ignore[no-redef, unused-ignore]

COMPILED = bool(cython.compiled)

ROW = 4  # a table row is a tag, then the offsets of the field's start, its payload and its end
RECORD_TAG = 10  # records of a stream and elements of a packed list are tabled as occurrences of field 1

# What a walk does with a payload. From FIRST_STATE up, it is a message to be walked in that state.
# CHECK_ENUM looks each value up in the plan as a tag, in the state that the slot has in place of required bits.
SKIP, CHECK_UTF8, CHECK_VARINTS, CHECK_FIXED32, CHECK_FIXED64, STOP, CHECK_ENUM, FIRST_STATE = range(8)
SLOT = 6  # a slot of a plan is a key, an action, a required bit, the message's required bits, a count and a size


def _varint_end(data: bytes, at: int, end: int, width: int) -> int:
    """The offset after a varint of at most `width` bytes, or -1."""
    if end > at + width:
        end = at + width
    while at < end:
        if data[at] < 128:
            return at + 1
        at += 1
    return -1


def _varint_value(data: bytes, at: int, end: int) -> int:
    """Values of 2**56 and above all come out as 2**56, which is too large for any tag or length."""
    value = 0
    shift = 0
    while at < end:
        bits = data[at] & 127
        if shift < 56:
            value |= bits << shift
        elif bits:
            return 0x100000000000000
        shift += 7
        at += 1
    return value


def _tag(data: bytes, at: int, end: int) -> int:
    """A valid tag and its width, as `tag << 3 | width`; or -1."""
    tag = data[at]
    after = at + 1
    if tag >= 128:
        after = _varint_end(data, at, end, 5)
        if after < 0:
            return -1
        tag = _varint_value(data, at, after)
    if tag < 8 or tag >> 32 or tag & 7 > 5:
        return -1
    return tag << 3 | after - at


def _payload_end(data: bytes, at: int, end: int, wire_type: int) -> int:
    """From just after a tag to the end of its payload, which may lie past `end`; or -1. A group's tags have none."""
    if wire_type == 2:
        if at < end and data[at] < 128:
            return at + 1 + data[at]
        after = _varint_end(data, at, end, 10)
        return -1 if after < 0 else after + _varint_value(data, at, after)
    if wire_type == 0:
        return _varint_end(data, at, end, 10)
    if wire_type == 5:
        return at + 4
    return at + 8 if wire_type == 1 else at


def _group_end(data: bytes, at: int, end: int, tag: int) -> int:
    """From just after a start tag to the end of its group, or -1.

    Groups inside it are only counted: their numbers are matched when they are scanned themselves.
    """
    depth = 1
    while 0 <= at < end:
        head = _tag(data, at, end)
        if head < 0:
            break
        wire_type = head >> 3 & 7
        at = _payload_end(data, at + (head & 7), end, wire_type)
        depth += (wire_type == 3) - (wire_type == 4)
        if depth == 0:
            return at if head >> 3 == tag + 1 else -1
    return -1


def _field_end(data: bytes, at: int, end: int, tag: int) -> int:
    if tag & 7 == 3:
        return _group_end(data, at, end, tag)
    return -1 if tag & 7 == 4 else _payload_end(data, at, end, tag & 7)


def leave_groups(data: bytes, at: int, depth: int) -> tuple[int, int]:
    """Go on inside `depth` open groups. Returns the offset of the tag that closes them all, and 0.

    Otherwise returns the offset of the first field that is broken or does not start in the data, and its depth.
    """
    end = len(data)
    with cython.nogil:
        while at < end:
            head = _tag(data, at, end)
            wire_type = head >> 3 & 7
            after = -1 if head < 0 else _payload_end(data, at + (head & 7), end, wire_type)
            if after < 0:
                break
            depth += (wire_type == 3) - (wire_type == 4)
            if depth == 0:
                break
            at = after
    return at, depth


def skip_fields(data: bytes, at: int, end: int) -> int:
    """The offset of the first field that is broken or does not end by `end`."""
    with cython.nogil:
        while at < end:
            head = _tag(data, at, end)
            after = -1 if head < 0 else _field_end(data, at + (head & 7), end, head >> 3)
            if after < 0 or after > end:
                break
            at = after
    return at


def tally_fields(data: bytes, stop: int, limit: int, tally: MutableSequence[int]) -> tuple[int, int]:
    """Count the fields that start before `stop` and end by `limit`, which may lie past the data.

    Fills `tally` with a tag, a count and a size for each tag, in order of first appearance, and stops when it is
    full. Returns the offset reached and the numbers written.
    """
    end = len(data)
    room = len(tally)
    at = used = slot = 0
    with cython.nogil:
        while at < stop:
            head = _tag(data, at, end)
            tag = head >> 3
            after = -1 if head < 0 else _field_end(data, at + (head & 7), end, tag)
            if after < 0 or after > limit:
                break
            if used == 0 or tally[slot] != tag:
                slot = 0
                while slot < used and tally[slot] != tag:
                    slot += 3
                if slot == room:
                    break
                if slot == used:
                    tally[slot] = tag
                    tally[slot + 1] = tally[slot + 2] = 0
                    used += 3
            count = 1
            if tag < 128 and (tag & 7 == 5 or tag & 7 == 1):  # a run of fixed-width fields needs only its tags read
                stride = 5 if tag & 7 == 5 else 9
                while after < stop and after + stride <= limit and data[after] == tag:
                    after += stride
                    count += 1
            tally[slot + 1] += count
            tally[slot + 2] += after - at
            at = after
    return at, used


def table_fields(data: bytes, stop: int, wanted: int, table: MutableSequence[int]) -> int:
    """Table the fields that start before `stop`: those of one number, or all if it is 0. Returns the row count."""
    end = len(data)
    room = len(table)
    at = used = 0
    with cython.nogil:
        while at < stop and used < room:
            head = _tag(data, at, end)
            tag = head >> 3
            payload = at + (head & 7)
            after = -1 if head < 0 else _field_end(data, payload, end, tag)
            if after < 0:
                break
            if wanted == 0 or tag >> 3 == wanted:
                table[used] = tag
                table[used + 1] = at
                table[used + 2] = _varint_end(data, payload, end, 10) if tag & 7 == 2 else payload
                table[used + 3] = after
                used += 4
            at = after
    return used // 4


def scan_frames(
    data: bytes, stop: int, limit: int, header: Sequence[int], table: MutableSequence[int]
) -> tuple[int, int]:
    """Count the frames that start before `stop` and end by `limit`, and table as many as there is room for.

    `header` holds the numbers of a `LengthHeader`. Returns the offset reached and the count.
    """
    size, length_offset, length_size, is_big_endian, trailer_size, flag_limit = header
    end = len(data)
    room = len(table)
    at = count = 0
    with cython.nogil:
        while at < stop and at + size <= end and data[at] <= flag_limit:
            if size == 0:
                after = _payload_end(data, at, end, 2)
            else:
                length = 0
                for byte in range(length_size):
                    if length >> 48:
                        break
                    length = (
                        length << 8 | data[at + length_offset + (byte if is_big_endian else length_size - 1 - byte)]
                    )
                after = at + size + length + trailer_size
            if after < 0 or after > limit:
                break
            if count * 4 < room:
                table[count * 4] = 10
                table[count * 4 + 1] = at
                table[count * 4 + 2] = at + size if size else _varint_end(data, at, end, 10)
                table[count * 4 + 3] = after
            count += 1
            at = after
    return at, count


def table_varints(data: bytes, table: MutableSequence[int]) -> int:
    """Fill `table` with the end offset of each varint. Returns their count."""
    count = 0
    with cython.nogil:
        for at in range(len(data)):
            if data[at] < 128:
                table[count] = at + 1
                count += 1
    return count


def count_varints(data: bytes) -> int:
    count = 0
    with cython.nogil:
        for at in range(len(data)):
            count += data[at] < 128
    return count


def skip_varints(data: bytes, at: int, end: int) -> int:
    """The offset of the first varint that is too long or does not end by `end`."""
    start = at
    while at < end and at - start < 10:
        at += 1
        if data[at - 1] < 128:
            start = at
    return start


def _is_utf8(data: bytes, at: int, end: int) -> bool:
    while at < end:
        lead = data[at]
        at += 1
        if lead < 128:
            continue
        more = 1 if lead < 0xE0 else 2 if lead < 0xF0 else 3
        if lead < 0xC2 or lead > 0xF4 or at + more > end:
            return False
        # The second byte rules out over-long forms, surrogates and code points past U+10FFFF.
        low = 0xA0 if lead == 0xE0 else 0x90 if lead == 0xF0 else 0x80
        high = 0x9F if lead == 0xED else 0x8F if lead == 0xF4 else 0xBF
        while more:
            if data[at] < low or data[at] > high:
                return False
            low = 0x80
            high = 0xBF
            at += 1
            more -= 1
    return True


def _is_sound(data: bytes, at: int, end: int, action: int) -> bool:
    if action == 1:
        return _is_utf8(data, at, end)
    if action == 2:
        return skip_varints(data, at, end) == end
    return action != 5 and (end - at) & (3 if action == 3 else 7) == 0


def find_slot(plan: MutableSequence[int], key: int) -> int:
    """Where a key is, or would go, in a plan: a hash table of 2**n slots that is never full."""
    mask = len(plan) // 6 - 1
    return _find_slot(plan, mask, key)


def _find_slot(plan: MutableSequence[int], mask: int, key: int) -> int:
    index = ((key >> 32) * 37 + (key >> 3)) & mask
    while plan[index * 6] != key and plan[index * 6] != 0:
        index = (index + 1) & mask
    return index * 6


def _check_enum(data: bytes, at: int, end: int, state: int, plan: MutableSequence[int], mask: int) -> int:
    """Check the low 32 bits of each varint in a range. Returns what `_walk_field` does."""
    while at < end:
        after = _varint_end(data, at, end, 10)
        if after < 0:
            return -1
        value = _varint_value(data, at, min(after, at + 5))
        key = state << 32 | value - (value >> 32 << 32)
        slot = _find_slot(plan, mask, key)
        if plan[slot] == 0:
            return -key
        if plan[slot + 1]:
            return -1
        at = after
    return end


def _walk_field(
    data: bytes, at: int, end: int, is_record: bool, state: int,
    plan: MutableSequence[int], mask: int, stack: MutableSequence[int], room: int, weight: int,
) -> int:  # fmt: skip
    """Walk one field, or one record that fills the range, and all that it holds.

    Returns its end; or -1 if it needs a closer look; or minus a key that the plan lacks.
    """
    depth = missing = 0
    while True:
        if is_record:
            is_record = False
            head = tag = 10
            payload = at
            after = end
        else:
            head = _tag(data, at, end)
            tag = head >> 3
            payload = at + (head & 7)
            after = -1 if head < 0 else _field_end(data, payload, end, tag)
            if after < 0 or after > end:
                return -1
            if tag & 7 == 2:
                payload = _varint_end(data, payload, end, 10)
        slot = _find_slot(plan, mask, state << 32 | tag)
        if plan[slot] == 0:
            return -(state << 32 | tag)
        plan[slot + 4] += weight
        plan[slot + 5] += weight * (after - at)
        missing &= ~plan[slot + 2]
        action = plan[slot + 1]
        at = after
        if action >= 7:
            if depth == room:
                return -1
            stack[depth] = end
            stack[depth + 1] = state
            stack[depth + 2] = missing
            stack[depth + 3] = after
            depth += 4
            at = payload
            end = after
            state = action
            missing = plan[slot + 3]
            if tag & 7 == 3:
                end -= head & 7
                if end < at or _tag(data, end, after) != head + 8:  # the end tag is padded differently
                    return -1
        elif action == 6:
            reached = _check_enum(data, payload, after, plan[slot + 3], plan, mask)
            if reached < 0:
                return reached
        elif action and not _is_sound(data, payload, after, action):
            return -1
        while depth and at == end:
            if missing:
                return -1
            depth -= 4
            end = stack[depth]
            state = stack[depth + 1]
            missing = stack[depth + 2]
            at = stack[depth + 3]
        if depth == 0:
            return at


def walk_fields(
    data: bytes, at: int, end: int, state: int, plan: MutableSequence[int], max_depth: int
) -> tuple[int, int]:
    """Walk whole fields to any depth as the plan says, adding each to its slot's count and size.

    Stops at the first field that is unsound, too deep or not whole, or that holds a (state, tag) key that the plan
    lacks. Returns that field's offset, and the key or 0. Nothing of that field has been counted.
    """
    mask = len(plan) // 6 - 1
    room = 4 * max_depth
    stack = array("q", bytes(8 * room + 8))
    after = 0
    with cython.nogil:
        while at < end:
            after = _walk_field(data, at, end, False, state, plan, mask, stack, room, 1)
            if after < 0:
                _walk_field(data, at, end, False, state, plan, mask, stack, room, -1)
                break
            at = after
    return at, -after if after < -1 else 0


def walk_records(
    data: bytes, table: MutableSequence[int], row: int, trailer_size: int,
    state: int, plan: MutableSequence[int], max_depth: int,
) -> tuple[int, int]:  # fmt: skip
    """Like `walk_fields`, for the payloads of a table of frames, each as a field with RECORD_TAG. Returns a row."""
    size = len(data)
    rows = len(table) // 4
    mask = len(plan) // 6 - 1
    room = 4 * max_depth
    stack = array("q", bytes(8 * room + 8))
    after = 0
    with cython.nogil:
        while row < rows and table[row * 4 + 3] <= size:
            at = table[row * 4 + 2]
            end = table[row * 4 + 3] - trailer_size
            after = _walk_field(data, at, end, True, state, plan, mask, stack, room, 1)
            if after < 0:
                _walk_field(data, at, end, True, state, plan, mask, stack, room, -1)
                break
            row += 1
    return row, -after if after < -1 else 0
