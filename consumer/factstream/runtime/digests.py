"""The hash that stands for a key, an author or a text in what is stored or published."""

from hashlib import blake2b


def digest(text: str) -> bytes:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()
