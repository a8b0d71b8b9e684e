"""Damages records and files at random."""

PIECES = [
    *(bytes([byte]) for byte in b'{}[]",:;|\\\t\r\n\0\1\xff-.e09 '),
    *b"null true NaN -Infinity 1e999 \\ud800 \\u0000 [] {}".split(),
    *(text.encode(errors="surrogatepass") for text in "\ufeff\ud800²١"),
    b"9" * 30,
    b"-" + b"9" * 400,
    b"&#" + b"9" * 5000,
    *b"< > & &x; / % <!-- <![CDATA[".split(),
    b"9" * 5000,
    b"[" * 2000,
]


def mutated(data, chance):
    for _ in range(chance.randint(1, 3)):
        start = chance.randrange(len(data) + 1)
        quote = data.find(b'"', start)
        if chance.random() < 0.3 and (colon := data.find(b": ", start)) > 0:  # another type, in valid JSON
            data = data[: colon + 2] + chance.choice(PIECES) + b', "was": ' + data[colon + 2 :]
        else:
            piece = chance.choice([*PIECES, b"", chance.randbytes(2), data[quote : quote + 9]])
            data = data[:start] + piece + data[start + chance.choice([0, 0, 1, 5]) :]
    return data
