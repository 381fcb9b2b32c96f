"""Everything that the checker can say. A code keeps its meaning for good."""

from enum import Enum


class Code(Enum):
    def __init__(self, number: str, meaning: str) -> None:
        self.number = number
        self.meaning = meaning

    UNKNOWN_NAME = "E0100", "A name that nothing declares or assigns."
    UNKNOWN_FIELD = "E0101", "A field that the value does not have."
    UNKNOWN_METHOD = "E0102", "A method that the value does not have."
    UNKNOWN_OPTION = "E0103", "An option that the step or construct does not take."
    UNKNOWN_PROPERTY = "E0104", "A property that the declaration does not take."
    UNKNOWN_STATE = "E0105", "A `goto` to a state that the machine does not have."
    UNKNOWN_TYPE = "E0106", "An annotation that is not a type."
    UNKNOWN_KIND = "E0107", "A declaration of a kind that does not exist."
    DUPLICATE = "E0108", "A name that is declared or given twice."
    CIRCULAR = "E0109", "A constant, an alias or an option that is defined by itself."
    HABIT = "E0110", "A spelling from another language."
    UNSUPPORTED = "E0111", "An agent file of another version, or past a limit."
    TOO_DEEP = "E0112", "Declarations that depend on one another too deeply to follow."

    IMPORT_FAILED = "E0120", "A file or a Python module that cannot be loaded."
    IMPORT_CYCLE = "E0121", "Files that import one another."
    NOT_IMPORTABLE = "E0122", "An imported name that is missing, or that a flow cannot use."
    UNLISTED = "E0123", "An MCP server whose tools cannot be listed."

    WRONG_TYPE = "E0200", "A value that cannot fit the type it must have."
    WRONG_OPERAND = "E0201", "An operation that values of these types do not support."
    WRONG_ARGUMENT = "E0202", "An argument that the callee does not take."
    MISSING_ARGUMENT = "E0203", "A required argument or field that is left out."
    NOT_CALLABLE = "E0204", "A call of something that cannot be called."
    NOT_A_VALUE = "E0205", "A tool, an agent, a flow, a type or a lambda used as a value."
    NOT_CONSTANT = "E0206", "A value that must be known at compile time, and is not."
    CONSTANT_FAILS = "E0207", "A constant whose evaluation fails."
    HIDDEN_STEP = "E0208", "A step where only a pure expression may stand."
    OUTSIDE_TEST = "E0209", "A `mock` outside a test."

    UNSET = "E0300", "A read of a variable that may be unset."
    MATCH_GAP = "E0301", "A `match` that does not cover every value."
    STATE_FALLS_OFF = "E0302", "A state with a path that goes nowhere."
    UNREACHABLE_STATE = "E0303", "A state that nothing goes to."
    UNREACHABLE_STATEMENT = "E0304", "A statement that can never run."
    MISSING_RETURN = "E0305", "A flow with a path that returns nothing."
    MISSING_YIELD = "E0306", "A `reduce` with a path that yields nothing."
    MISPLACED_JUMP = "E0307", "A jump with nowhere to go, or out of a concurrent body."
    HANDLE_ASSIGNED = "E0308", "An assignment to the name of a loop or a machine."
    EMPTY = "E0309", "A machine with no states, or a race with no entrants."

    TWO_WRITERS = "E0400", "Two branches of a `parallel` that assign one name."
    BRANCH_CYCLE = "E0401", "Branches of a `parallel` that wait for one another."
    AMBIGUOUS_READ = "E0402", "A read in a `parallel` that could mean the old value or the new."
    OUTER_ASSIGNMENT = "E0403", "An assignment to an outer variable in a concurrent body."

    MISSING_OPTION = "E0500", "A required option or property that is left out."
    MISPLACED_OPTION = "E0501", "An option that cannot apply where it stands."
    ONCE_RETRIED = "E0502", "A `once` step with, or under, `retry`."
    SECRET = "E0503", "A secret written as a value."
    BAD_TEMPLATE = "E0504", "A declared request or command that is malformed or unsafe."
    BAD_SCHEDULE = "E0505", "A schedule whose name, interval, cron text or time zone is unusable."

    UNGATED = "E0600", "A path that reaches a `gated` tool without a person's yes."
    FORBIDDEN = "E0601", "A path that reaches what a policy says is `never` used."
    TOO_MANY_CALLS = "E0602", "A flow that may make more model requests than a policy allows."
    OUT_OF_ORDER = "E0603", "A path that reaches a tool before the one that it must follow."
    UNTRUSTED = "E0604", "Untrusted text that can steer a `sensitive` tool, against a policy."

    NEVER_EQUAL = "W0100", "A comparison with a string that the type rules out."
    NUMBER_IN_SLOT = "W0101", "A slot such as `{3}`, which was likely meant for a pattern."
    UNDO_AFTER_REVIEW = "W0102", "An `undo` that counts only once the step's `review` has passed."
    UNSENT = "W0103", "A parameter that a declared request or command leaves out."
    UNUSED = "W0104", "An import, a variable or a flow's parameter that is never used."
    CONSTANT_CONDITION = "W0105", "A condition that is always true, or always false."
    SPACED_SLOT = "W0106", "A `{ name }` that looks like a slot, and is literal text."
    EXPOSED = "W0107", "Untrusted text that can steer a `sensitive` tool."
