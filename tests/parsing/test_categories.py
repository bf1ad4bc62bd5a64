"""The category of an error. The wordings are those of the big clouds' providers."""

import pytest
from logbook import init, plan, recorded
from parsed import boxed, error, errors_in, situation

from tfstats.parsing.other_errors import CATEGORIES

AWS = "creating Role (ci): operation error IAM: CreateRole, https response error StatusCode: "
GOOGLE = "Error creating Network: googleapi: Error "
AZURE = 'creating Vault (Subscription: "1"): unexpected status '
HEADINGS = {
    "crash": ["rpc error: code = Unavailable desc = transport is closing"],
    "throttling": [
        AWS + "503, api error RequestLimitExceeded: Request limit exceeded.",
        GOOGLE + "403: Quota exceeded for quota metric 'Queries' and limit 'Queries per minute'",
        AZURE + "429 (429 Too Many Requests) with error: RetryableError",
        "GET https://api.github.com/repos/a/b: 403 API rate limit exceeded for user ID 1.",
    ],
    "credentials": [
        AWS + "403, api error ExpiredToken: The security token included in the request is expired",
        AWS + "403, api error InvalidClientTokenId: The security token is invalid.",
        "google: could not find default credentials.",
        'Get "https://a": oauth2: cannot fetch token: 400 Bad Request',
        "building account: could not acquire access token: AADSTS7000215: Invalid client secret",
        "Unauthorized",
    ],
    "permission": [
        AWS + "403, api error UnauthorizedOperation: You are not authorized to perform this.",
        GOOGLE + "403: Permission 'compute.networks.create' denied on resource",
        AZURE + "403 (403 Forbidden) with error: AuthorizationFailed",
        "timeout while waiting for state to become 'ok' (last error: AccessDeniedException)",
        'secrets is forbidden: User "ci" cannot create resource "secrets"',
    ],
    "conflict": [
        AWS + "409, BucketAlreadyOwnedByYou",
        AWS + "400, api error InvalidGroup.Duplicate: taken",
        GOOGLE + "409: It already exists. If you received a 403 error, check your roles",
        'A resource with the ID "/a" already exists - it needs to be imported into the State.',
        GOOGLE + "409: There is already a contact with the given email address",
        "cannot re-use a name that is still in use",
    ],
    "timeout": [
        "context deadline exceeded",
        "timed out waiting for the condition",
        'Get "https://a:443": dial tcp 10.0.0.1:443: i/o timeout',
    ],
    "quota": [
        AWS + "500, api error InsufficientInstanceCapacity: We do not have enough.",
        AWS + "400, api error VpcLimitExceeded: The maximum number of VPCs has been reached.",
    ],
    "stale_plan": ["Saved plan is stale"],
    "unavailable": [
        AZURE + "409 (409 Conflict) with error: AnotherOperationInProgress",
        GOOGLE + "503: The service is currently unavailable., backendError",
        AZURE + "409 (409 Conflict) with error: ServiceBusy",
        AZURE + "500 (500 Internal Server Error)",
        'Get "http://localhost/api": dial tcp 127.0.0.1:80: connect: connection refused',
    ],
    "configuration": [
        AWS + "400, MalformedPolicyDocument: Syntax errors in policy.",
        AWS + "400, InvalidParameterValueException: timeout must be at most 900",
        "expected timeout to be in the range (1 - 900), got 1000",
        "Inconsistent dependency lock file",
    ],
    "other": [
        "creating Lambda Permission (timeout-403): boom on port 503",
        "running 'go run .': exit status 2. Output: panic: boom",
        "Error releasing the state lock",
        "creating IAM Role (forbidden-actions): boom",
        "Failed to persist state to backend: 503 Service Unavailable",
    ],
}


@pytest.mark.parametrize(
    ("category", "heading"),
    [(name, heading) for name, headings in HEADINGS.items() for heading in headings]
    + [(category.name, category.example) for category in CATEGORIES],
)
def test_a_heading_has_its_category(category, heading):
    [found] = errors_in(plan() + "aws_eip.a: Modifying...\n" + error(heading))
    assert found.category == category


@pytest.mark.parametrize(
    ("text", "category"),
    [
        (recorded("neg-state-lock"), "lock"),
        (recorded("neg-invalid-config"), "configuration"),
        (recorded("neg-provisioner-fails"), "other"),
        (recorded("flaky-several-json"), "throttling"),
        (situation("function-result"), "other"),
        (situation("destroyed-then-precondition"), "configuration"),
        (init() + error("Error acquiring the state lock"), "other"),
        (boxed("Error: Error acquiring the state lock\n\nAccessDeniedException"), "permission"),
        (boxed("Error: Backend configuration changed\n\nRun init again."), "configuration"),
        (boxed("Error: ValidationException: the timeout exceeded 900"), "configuration"),
        (boxed("Error: Client Error\n\nUnable to create it, got 403 Forbidden"), "permission"),
        (boxed('Error: Unsupported argument\n\n"timeout" is not expected: 401'), "configuration"),
    ],
    ids=range(12),
)
def test_a_whole_error_has_its_category(read, text, category):
    assert read(text).errors["category"].tolist() == [category]


@pytest.mark.parametrize(
    ("name", "category"),
    [
        ("quota", "quota"),
        ("quota-with-401", "quota"),
        ("refused-value", "configuration"),
        ("busy", "unavailable"),
    ],
)
def test_errors_after_public_reports(read, name, category):
    assert read(situation(f"made-up-{name}")).errors["category"].tolist() == [category]
