"""How one member's answer is shown to another."""


def shown(member: str, answer: str) -> str:
    """Source for a text to follow a task, from the sources of a name and of its answer."""
    return f"""f'\\n\\n<answer from="{{{member}}}">\\n{{{answer}}}\\n</answer>'"""
