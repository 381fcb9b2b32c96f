"""How one member's answer is shown to another."""


def shown(answers: str) -> str:
    """Source for a text to follow a task, from that of a list of `{member, answer}`."""
    one = """'\\n\\n<answer from="' + it.member + '">\\n' + str(it.answer) + '\\n</answer>'"""
    return f"''.join([{one} for it in {answers}])"
