"""Text from a user's program or files, made safe to show."""


def printable(text: str) -> str:
    """Control characters, marks that reorder text and undecodable bytes are written as escapes."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
