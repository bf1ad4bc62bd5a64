"""The fixed values that tables hold, and that users write in filters and known issues."""

KINDS = ("final_plan", "result_after_apply", "invalid_plan", "invalid_result", "diff_mismatch")

# The `key_attribute` of an incident whose planned action changed.
ACTION = "(action)"
