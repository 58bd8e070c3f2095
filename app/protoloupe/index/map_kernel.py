# cython: language_level=3, annotation_typing=False, boundscheck=True, wraparound=False, initializedcheck=False
# cython: show_performance_hints=False
"""The kernel for maps: it copies the keys out of the entries, and keeps a hash table of them.

Keys lie end to end, each as a whole field in its shortest encoding, so that equal keys are equal bytes.
"""

from collections.abc import MutableSequence, Sequence

try:
    import cython
except ImportError:
    from protoloupe.wire import uncompiled as cython  # type: ignore[no-redef, unused-ignore]

if not cython.compiled:  # compiled, these are C constants and inline functions, from map_kernel.pxd
    from protoloupe.wire.primitives import (
        LENGTH_DELIMITED,
        MAX_VARINT_WIDTH,
        TYPE_BITS,
        TYPE_MASK,
        VARINT,
        WIDTH_BITS,
        WIDTH_MASK,
        field_end,
        read_head,
        varint_end,
        varint_value,
    )

    # The rules of a map: three tags, the largest varint that is a key as it stands, and then the values of a closed
    # enum, if the map holds one.
    RULE_ENTRY_TAG, RULE_KEY_TAG, RULE_VALUE_TAG, RULE_LARGEST_KEY, RULE_VALUES = range(5)
    KEY_NUMBER = 1
    LARGEST_INT32 = 0x7FFFFFFF
    POSITION_BITS = 32  # a slot is a key's hash, then this many bits for its position plus one; 0 is free
    HASH_MASK = 0x7FFFFFFF
    HASH_FACTOR = 0x5BD1E995


def _is_shortest_key(data: bytes, at: int, end: int, rules: Sequence[int]) -> bool:
    """Whether a key, from after its tag, is encoded as a writer would."""
    wire_type = rules[RULE_KEY_TAG] & TYPE_MASK
    if wire_type != VARINT and wire_type != LENGTH_DELIMITED:
        return True
    after = varint_end(data, at, end, MAX_VARINT_WIDTH)
    if after > at + 1 and data[after - 1] == 0:
        return False
    if wire_type == LENGTH_DELIMITED or varint_value(data, at, after) <= rules[RULE_LARGEST_KEY]:
        return after - at < MAX_VARINT_WIDTH or data[after - 1] == 1
    # A negative int32 has every bit from the 31st up set.
    if rules[RULE_LARGEST_KEY] != LARGEST_INT32 or after - at != MAX_VARINT_WIDTH or data[at + 4] < 0xF8:
        return False
    return data[at + 5] & data[at + 6] & data[at + 7] & data[at + 8] == 0xFF and data[at + 9] == 1


def _is_known_value(data: bytes, at: int, end: int, rules: Sequence[int]) -> bool:
    if len(rules) == RULE_VALUES:
        return True
    value, index = varint_value(data, at, end), RULE_VALUES
    while index < len(rules) and rules[index] != value:
        index += 1
    return index < len(rules)


def _find_key(data: bytes, at: int, end: int, rules: Sequence[int]) -> int:
    """Where the key of a usual entry starts, or -1."""
    key = -1
    while at < end:
        head = read_head(data, at, end)
        after = field_end(data, at, end, head)
        if after < 0 or after > end or head & WIDTH_MASK != 1:
            return -1
        if head >> WIDTH_BITS == rules[RULE_KEY_TAG] and _is_shortest_key(data, at + 1, after, rules):
            key = at
        elif head >> WIDTH_BITS != rules[RULE_VALUE_TAG] or not _is_known_value(data, at + 1, after, rules):
            return -1
        at = after
    return key


def copy_keys(data: bytes, at: int, rules: Sequence[int], keys: MutableSequence[int]) -> tuple[int, int]:
    """Copy the keys of the entries among the fields from `at` on, up to the first entry that is odd or not whole.

    `keys` is as long as the data. Returns the count of keys, and of the bytes written.
    """
    end = len(data)
    count = used = 0
    with cython.nogil:
        while at < end:
            head = read_head(data, at, end)
            after = field_end(data, at, end, head)
            if after < 0 or after > end:
                break
            if head >> WIDTH_BITS == rules[RULE_ENTRY_TAG]:
                key = _find_key(data, varint_end(data, at + (head & WIDTH_MASK), end, MAX_VARINT_WIDTH), after, rules)
                if key < 0:
                    break
                for byte in range(key, field_end(data, key, after, read_head(data, key, after))):
                    keys[used] = data[byte]
                    used += 1
                count += 1
            at = after
    return count, used


def _hash(key: bytes, at: int, end: int, seed: int) -> int:
    while at < end:
        seed = (seed ^ key[at]) * HASH_FACTOR
        seed = (seed ^ seed >> POSITION_BITS) & HASH_MASK
        at += 1
    return seed


def _is_same(keys: bytes, start: int, key: bytes, at: int, end: int) -> bool:
    """No key begins with another, so they differ before either ends."""
    while at < end and keys[start] == key[at]:
        at += 1
        start += 1
    return at == end


def _slot(keys: bytes, starts: Sequence[int], slots: Sequence[int], key: bytes, at: int, end: int, hashed: int) -> int:
    """The slot that holds a key, or else the free one where it belongs. Their count is a power of two."""
    slot = hashed & len(slots) - 1
    while slots[slot]:
        position = slots[slot] - (hashed << POSITION_BITS) - 1
        if 0 <= position <= HASH_MASK and _is_same(keys, starts[position], key, at, end):
            break
        slot = slot + 1 & len(slots) - 1
    return slot


def table_keys(
    keys: bytes,
    first: int,
    last: int,
    starts: MutableSequence[int],
    slots: MutableSequence[int],
    counts: MutableSequence[int],
    seed: int,
) -> None:
    """Enter the keys at the positions from `first` up to `last`. `counts` gets 1 for each that no later one replaces.

    A field of another number stands for an entry that has no valid key.
    """
    size = len(keys)
    with cython.nogil:
        for position in range(first, last):
            at = starts[position]
            head = read_head(keys, at, size)
            end = field_end(keys, at, size, head)
            starts[position + 1] = end
            if head >> WIDTH_BITS >> TYPE_BITS == KEY_NUMBER:
                hashed = _hash(keys, at, end, seed)
                slot = _slot(keys, starts, slots, keys, at, end, hashed)
                if slots[slot]:
                    counts[(slots[slot] & HASH_MASK) - 1] = 0
                slots[slot] = hashed << POSITION_BITS | position + 1
                counts[position] = 1


def find_key(keys: bytes, starts: Sequence[int], slots: Sequence[int], key: bytes, seed: int) -> int:
    """The position of the last entry with this key, or -1."""
    return (slots[_slot(keys, starts, slots, key, 0, len(key), _hash(key, 0, len(key), seed))] & HASH_MASK) - 1


def scan_for_key(keys: bytes, key: bytes) -> int:
    """Like `find_key`, with no table."""
    size, key_size = len(keys), len(key)
    at = position = 0
    found = -1
    with cython.nogil:
        while 0 <= at < size:
            end = field_end(keys, at, size, read_head(keys, at, size))
            if end - at == key_size and keys[end - 1] == key[key_size - 1] and _is_same(keys, at, key, 0, key_size):
                found = position
            position += 1
            at = end
    return found
