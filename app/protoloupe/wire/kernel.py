# cython: language_level=3, annotation_typing=False, boundscheck=True, wraparound=False, initializedcheck=False
# cython: show_performance_hints=False
"""The scanning kernel: the hot loops that count, table and check fields.

Cython compiles this file with the types in `kernel.pxd`; uncompiled, it gives the same results.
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

if not cython.compiled:  # compiled, these are C constants and inline functions, from kernel.pxd
    from protoloupe.wire.primitives import (
        CONTINUES,
        END_GROUP,
        FIXED32,
        FIXED64,
        LENGTH_DELIMITED,
        MAX_VARINT_WIDTH,
        START_GROUP,
        TYPE_BITS,
        TYPE_MASK,
        WIDTH_BITS,
        WIDTH_MASK,
        field_end,
        payload_end,
        read_head,
        varint_end,
        varint_value,
    )

    # A table has a row for each field: its tag, then the offsets of its start, its payload and its end.
    ROW_TAG, ROW_START, ROW_PAYLOAD, ROW_END, ROW = range(5)
    TALLY_TAG, TALLY_COUNT, TALLY_SIZE, TALLY = range(4)
    RECORD_TAG = 10  # records of a stream are tabled as occurrences of field 1

    # What a walk does with a payload. From FIRST_STATE up, it is a message to be walked in that state.
    # CHECK_ENUM looks each value up in the plan as a tag, in the state that the slot has in place of required bits.
    SKIP, CHECK_UTF8, CHECK_VARINTS, CHECK_FIXED32, CHECK_FIXED64, STOP, CHECK_ENUM, FIRST_STATE = range(8)

    # A plan has a slot for each key, which is `state << STATE_SHIFT | tag`. The field clears SLOT_BIT in its message,
    # and the message in the field must have cleared all of SLOT_REQUIRED.
    SLOT_KEY, SLOT_ACTION, SLOT_BIT, SLOT_REQUIRED, SLOT_COUNT, SLOT_SIZE, SLOT = range(7)
    STATE_SHIFT = 32

    # A walk's stack has a level for each open message, with what to take up again after it.
    LEVEL_END, LEVEL_STATE, LEVEL_MISSING, LEVEL_RESUME, LEVEL = range(5)


def _payload_start(data: bytes, at: int, end: int, head: int) -> int:
    """From the start of a sound field to its payload."""
    at += head & WIDTH_MASK
    return varint_end(data, at, end, MAX_VARINT_WIDTH) if head >> WIDTH_BITS & TYPE_MASK == LENGTH_DELIMITED else at


def leave_groups(data: bytes, at: int, depth: int) -> tuple[int, int]:
    """Go on inside `depth` open groups. Returns the offset of the tag that closes them all, and 0.

    Otherwise returns the offset of the first field that is broken or does not start in the data, and its depth.
    """
    end = len(data)
    with cython.nogil:
        while at < end:
            head = read_head(data, at, end)
            wire_type = head >> WIDTH_BITS & TYPE_MASK
            after = -1 if head < 0 else payload_end(data, at + (head & WIDTH_MASK), end, wire_type)
            if after < 0:
                break
            depth += (wire_type == START_GROUP) - (wire_type == END_GROUP)
            if depth == 0:
                break
            at = after
    return at, depth


def skip_fields(data: bytes, at: int, end: int) -> int:
    """The offset of the first field that is broken or does not end by `end`."""
    with cython.nogil:
        while at < end:
            head = read_head(data, at, end)
            after = field_end(data, at, end, head)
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
            head = read_head(data, at, end)
            tag = head >> WIDTH_BITS
            after = field_end(data, at, end, head)
            if after < 0 or after > limit:
                break
            if used == 0 or tally[slot + TALLY_TAG] != tag:
                slot = 0
                while slot < used and tally[slot + TALLY_TAG] != tag:
                    slot += TALLY
                if slot == room:
                    break
                if slot == used:
                    tally[slot + TALLY_TAG] = tag
                    tally[slot + TALLY_COUNT] = tally[slot + TALLY_SIZE] = 0
                    used += TALLY
            count = 1
            # A run of fixed-width fields needs only its tags read.
            if tag < CONTINUES and (tag & TYPE_MASK == FIXED32 or tag & TYPE_MASK == FIXED64):
                stride = 1 + (4 if tag & TYPE_MASK == FIXED32 else 8)
                while after < stop and after + stride <= limit and data[after] == tag:
                    after += stride
                    count += 1
            tally[slot + TALLY_COUNT] += count
            tally[slot + TALLY_SIZE] += after - at
            at = after
    return at, used


def table_fields(data: bytes, stop: int, wanted: int, table: MutableSequence[int]) -> int:
    """Table the fields that start before `stop`: those of one number, or all if it is 0. Returns the row count."""
    end = len(data)
    room = len(table)
    at = used = 0
    with cython.nogil:
        while at < stop and used < room:
            head = read_head(data, at, end)
            tag = head >> WIDTH_BITS
            after = field_end(data, at, end, head)
            if after < 0:
                break
            if wanted == 0 or tag >> TYPE_BITS == wanted:
                table[used + ROW_TAG] = tag
                table[used + ROW_START] = at
                table[used + ROW_PAYLOAD] = _payload_start(data, at, end, head)
                table[used + ROW_END] = after
                used += ROW
            at = after
    return used // ROW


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
                after = payload_end(data, at, end, LENGTH_DELIMITED)
                if 0 <= after <= limit:
                    after += trailer_size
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
            if count * ROW < room:
                table[count * ROW + ROW_TAG] = RECORD_TAG
                table[count * ROW + ROW_START] = at
                table[count * ROW + ROW_PAYLOAD] = at + size if size else varint_end(data, at, end, MAX_VARINT_WIDTH)
                table[count * ROW + ROW_END] = after
            count += 1
            at = after
    return at, count


def table_varints(data: bytes, table: MutableSequence[int]) -> int:
    """Fill `table` with the end offset of each varint. Returns their count."""
    count = 0
    with cython.nogil:
        for at in range(len(data)):
            if data[at] < CONTINUES:
                table[count] = at + 1
                count += 1
    return count


def count_varints(data: bytes) -> int:
    count = 0
    with cython.nogil:
        for at in range(len(data)):
            count += data[at] < CONTINUES
    return count


def skip_varints(data: bytes, at: int, end: int) -> int:
    """The offset of the first varint that is too long or does not end by `end`."""
    start = at
    while at < end and at - start < MAX_VARINT_WIDTH:
        at += 1
        if data[at - 1] < CONTINUES:
            start = at
    return start


def _is_utf8(data: bytes, at: int, end: int) -> bool:
    while at < end:
        lead = data[at]
        at += 1
        if lead < 0x80:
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
    if action == CHECK_UTF8:
        return _is_utf8(data, at, end)
    if action == CHECK_VARINTS:
        return skip_varints(data, at, end) == end
    return action != STOP and (end - at) & (3 if action == CHECK_FIXED32 else 7) == 0


def find_slot(plan: MutableSequence[int], key: int) -> int:
    """Where a key is, or would go, in a plan: a hash table of 2**n slots that is never full."""
    mask = len(plan) // SLOT - 1
    return _find_slot(plan, mask, key)


def _find_slot(plan: MutableSequence[int], mask: int, key: int) -> int:
    index = ((key >> STATE_SHIFT) * 37 + (key >> TYPE_BITS)) & mask
    while plan[index * SLOT + SLOT_KEY] != key and plan[index * SLOT + SLOT_KEY] != 0:
        index = (index + 1) & mask
    return index * SLOT


def _check_enum(data: bytes, at: int, end: int, state: int, plan: MutableSequence[int], mask: int) -> int:
    """Check the low 32 bits of each varint in a range. Returns what `_walk_field` does."""
    while at < end:
        after = varint_end(data, at, end, MAX_VARINT_WIDTH)
        if after < 0:
            return -1
        value = varint_value(data, at, min(after, at + 5))
        key = state << STATE_SHIFT | value - (value >> 32 << 32)
        slot = _find_slot(plan, mask, key)
        if plan[slot + SLOT_KEY] == 0:
            return -key
        if plan[slot + SLOT_ACTION] != SKIP:
            return -1
        at = after
    return end


def _check_payload(data: bytes, at: int, end: int, plan: MutableSequence[int], mask: int, slot: int) -> int:
    """Make the check that a slot asks for. Returns what `_walk_field` does."""
    action = plan[slot + SLOT_ACTION]
    if action == CHECK_ENUM:
        return _check_enum(data, at, end, plan[slot + SLOT_REQUIRED], plan, mask)
    return end if _is_sound(data, at, end, action) else -1


def _content_end(data: bytes, payload: int, after: int, head: int) -> int:
    """Where the fields inside a field end; or -1 for a group whose end tag is padded otherwise than its start."""
    if head >> WIDTH_BITS & TYPE_MASK != START_GROUP:
        return after
    end = after - (head & WIDTH_MASK)
    if end < payload or read_head(data, end, after) != head + (END_GROUP - START_GROUP << WIDTH_BITS):
        return -1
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
            head = RECORD_TAG << WIDTH_BITS
            payload = at
            after = end
        else:
            head = read_head(data, at, end)
            after = field_end(data, at, end, head)
            if after < 0 or after > end:
                return -1
            payload = _payload_start(data, at, end, head)
        key = state << STATE_SHIFT | head >> WIDTH_BITS
        slot = _find_slot(plan, mask, key)
        if plan[slot + SLOT_KEY] == 0:
            return -key
        plan[slot + SLOT_COUNT] += weight
        plan[slot + SLOT_SIZE] += weight * (after - at)
        missing &= ~plan[slot + SLOT_BIT]
        action = plan[slot + SLOT_ACTION]
        if action == SKIP:
            at = after
        elif action < FIRST_STATE:
            at = _check_payload(data, payload, after, plan, mask, slot)
            if at < 0:
                return at
        else:
            content_end = _content_end(data, payload, after, head)
            if depth == room or content_end < 0:
                return -1
            stack[depth + LEVEL_END] = end
            stack[depth + LEVEL_STATE] = state
            stack[depth + LEVEL_MISSING] = missing
            stack[depth + LEVEL_RESUME] = after
            depth += LEVEL
            at, end, state, missing = payload, content_end, action, plan[slot + SLOT_REQUIRED]
        while depth and at == end:
            if missing:
                return -1
            depth -= LEVEL
            end = stack[depth + LEVEL_END]
            state = stack[depth + LEVEL_STATE]
            missing = stack[depth + LEVEL_MISSING]
            at = stack[depth + LEVEL_RESUME]
        if depth == 0:
            return at


def walk_fields(
    data: bytes, at: int, end: int, state: int, plan: MutableSequence[int], max_depth: int
) -> tuple[int, int]:
    """Walk whole fields to any depth as the plan says, adding each to its slot's count and size.

    Stops at the first field that is unsound, too deep or not whole, or that holds a (state, tag) key that the plan
    lacks. Returns that field's offset, and the key or 0. Nothing of that field has been counted.
    """
    mask = len(plan) // SLOT - 1
    room = LEVEL * max_depth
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
    rows = len(table) // ROW
    mask = len(plan) // SLOT - 1
    room = LEVEL * max_depth
    stack = array("q", bytes(8 * room + 8))
    after = 0
    with cython.nogil:
        while row < rows and table[row * ROW + ROW_END] <= size:
            at = table[row * ROW + ROW_PAYLOAD]
            end = table[row * ROW + ROW_END] - trailer_size
            after = _walk_field(data, at, end, True, state, plan, mask, stack, room, 1)
            if after < 0:
                _walk_field(data, at, end, True, state, plan, mask, stack, room, -1)
                break
            row += 1
    return row, -after if after < -1 else 0
