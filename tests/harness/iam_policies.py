"""How AWS decides a call within one account, as far as the modules' policies need. moto ignores their conditions.

Whatever is not modelled raises `Unknown`, so that it can never pass for allowed or for denied.
"""

import re
from dataclasses import dataclass, field


class Unknown(Exception):
    """A call or a part of a policy that the model does not cover."""


@dataclass(frozen=True)
class Call:
    """One permission that a request needs. `keys` has its condition keys, as pairs. A key may be repeated."""

    action: str
    resource: str
    keys: tuple = ()

    def __str__(self):
        return " ".join([self.action, self.resource, *(f"{key}={value}" for key, value in self.keys)])


@dataclass
class Role:
    """`statements` are those of all its policies."""

    arn: str
    statements: list = field(default_factory=list)


# The keys that a Call carries whenever AWS would set them. A condition on any other cannot be judged.
_KNOWN_KEYS = re.compile(
    r"aws:(PrincipalArn|RequestedRegion|SecureTransport)|s3:(prefix|delimiter)|dynamodb:LeadingKeys"
    r"|kms:(ViaService|EncryptionContext:.+)",
    re.IGNORECASE,
)


def listed(value):
    return value if isinstance(value, list) else [value]


def _is_like(value, pattern):
    return re.fullmatch(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), value, re.DOTALL) is not None


def _is_like_arn(value, pattern):
    """A wildcard stays within one of an ARN's six parts."""
    parts, patterns = value.split(":", 5), pattern.split(":", 5)
    return len(parts) == len(patterns) == 6 and all(map(_is_like, parts, patterns, strict=True))


# The comparison, and whether it is negated.
_OPERATORS = {
    "ArnEquals": (_is_like_arn, False),
    "ArnNotEquals": (_is_like_arn, True),
    "Bool": (str.__eq__, False),
    "StringEquals": (str.__eq__, False),
    "StringLike": (_is_like, False),
    "StringNotEquals": (str.__eq__, True),
}


def _holds(operator, key, patterns, keys):
    name = operator.removeprefix("ForAllValues:")
    if name not in _OPERATORS or not _KNOWN_KEYS.fullmatch(key):
        raise Unknown(f"the condition {operator} on {key}")
    compare, is_negated = _OPERATORS[name]
    values = [value for each, value in keys if each.lower() == key.lower()]
    results = [any(compare(value, pattern) for pattern in listed(patterns)) != is_negated for value in values]
    if name != operator:
        return all(results)
    if len(results) > 1:
        raise Unknown(f"{operator} on several values of {key}")
    return results[0] if results else is_negated


def _applies(statement, role, call):
    """Leaves the principal aside. Every condition is looked at, so an unknown one shows whatever the call is."""
    if unknown := statement.keys() - {"Sid", "Effect", "Principal", "Action", "Resource", "Condition"}:
        raise Unknown(f"{', '.join(sorted(unknown))} in a statement")
    if statement["Effect"] not in ("Allow", "Deny") or "${" in str(statement):
        raise Unknown(f"the effect or a policy variable in {statement}")
    keys = (*call.keys, ("aws:PrincipalArn", role.arn))
    conditions = [
        _holds(operator, key, patterns, keys)
        for operator, tests in statement.get("Condition", {}).items()
        for key, patterns in tests.items()
    ]
    return (
        all(conditions)
        and any(_is_like(call.action.lower(), each.lower()) for each in listed(statement["Action"]))
        and any(each == "*" or _is_like_arn(call.resource, each) for each in listed(statement["Resource"]))
    )


def _principals_of(statement):
    principal = {"AWS": "*"} if statement["Principal"] == "*" else statement["Principal"]
    if principal.keys() - {"AWS", "Service"}:
        raise Unknown(f"the principal {principal}")
    return set(listed(principal.get("AWS", [])))


def statements_for(role, call):
    """Those of the role's own that apply to the call."""
    return [each for each in role.statements if _applies(each, role, call)]


def refusal_of(role, call, resource_policy=()):
    """Why AWS would refuse the call, or None. `resource_policy` has the statements of its bucket or key."""
    own = statements_for(role, call)
    theirs = [each for each in resource_policy if _applies(each, role, call)]
    for_role = [each for each in theirs if _principals_of(each) & {"*", role.arn}]
    for_account = [each for each in theirs if role.arn.partition(":role/")[0] + ":root" in _principals_of(each)]
    for statement in own + for_role + for_account:
        if statement["Effect"] == "Deny":
            return f"the statement {statement.get('Sid', statement)} denies it"
    if for_role:
        return None
    if call.action.startswith("kms:") and not for_account:
        return "the key's policy does not leave it to IAM"
    return None if own else "no statement allows it"
