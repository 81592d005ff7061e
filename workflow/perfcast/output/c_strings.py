"""Write any text as a string literal of C."""


def c_string(text: str) -> str:
    """Octal escapes, unlike hexadecimal ones, end after three digits. A question mark could start a trigraph."""
    plain = {*range(0x20, 0x7F)} - {*b'"\\?'}
    return '"' + "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in text.encode()) + '"'
