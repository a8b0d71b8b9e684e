import numpy as np

from clickwise.streams.model.arena import Arena


def test_an_arena_agrees_with_a_dictionary_and_gives_back_what_was_replaced():
    random, arena, expected = np.random.default_rng(0), Arena(), dict[int, bytes]()
    for step in range(300):
        slots = (1 + random.permutation(20 + step)[: random.integers(20)]).astype(np.int32)
        values = [bytes(random.choice(list(b"abc"), random.choice([0, 4, 900])).tolist()) for _ in slots]
        arena.put(slots, values)
        expected.update(zip(slots.tolist(), values, strict=True))
        expected = {slot: value for slot, value in expected.items() if value}
        if step % 70 == 69:
            old = [0, *sorted({*expected, 5, 2000})]
            arena.renumber(np.array(old, np.int32))
            expected = {old.index(slot): value for slot, value in expected.items()}
        assert {slot: arena[slot] for slot in range(400) if slot in arena} == expected
        assert arena.slots().tolist() == sorted(expected) and arena.count == len(expected)
        assert arena[9999] == b""
    for text in ("a", "bca", "abcabc", "é", "a" * 1000):
        holding = [slot for slot in sorted(expected) if text.encode() in expected[slot]]
        assert arena.holding(text, arena.slots()).tolist() == holding
    assert len(arena._data) <= 1 << 18
