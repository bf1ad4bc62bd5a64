"""A summary keeps what tells errors apart, and no value."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfstats.common.scrub import is_provider_bug, scrub, summarise


@pytest.mark.parametrize(
    ("summary", "secret"),
    [
        ("invalid credentials for AKIAIOSFODNN7EXAMPLE", "AKIAIOSFODNN7"),
        ("signing with wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY failed", "wJalrXUtnFEMI"),
        ("connecting: password=hunter", "hunter"),
        ("login failed, Password: hunter", "hunter"),
        ("bad password hunter2 for user", "hunter2"),
        ("the api_key is hunter", "hunter"),
        ('sending {"client_secret": "hunter"}', "hunter"),
        ("cloning https://ci:hunter@example.com/a.git", "hunter"),
        ("dial ci:hunter@tcp(db:3306)/app", "hunter"),
        ("header Authorization: Bearer hunter", "hunter"),
        ("token ghp_abcdefghijklmnopqrstuvwxyzABCDEF rejected", "ghp_"),
        ("key -----BEGIN RSA PRIVATE KEY----- MIIE", "MIIE"),
        ("creating EC2 Instance (web-prod): timeout", "web-prod"),
        ("waiting for i-0123456789abcdef0 in arn:aws:iam::123456789012:role/a", "123456789"),
        ('secret "payments" not found', "payments"),
        ("running 'echo 'hunter' | docker login': exit status 1", "hunter"),
        ('sending "{\\"password\\":\\"hunter\\"}"', "hunter"),
        ("running mysql -phunter -e x", "hunter"),
        ("running echo SECRET", "SECRET"),
        ("login with --password window failed", "window"),
        ("bad password hunter for user", "hunter"),
        ("the token for bob was Hunter", "Hunter"),
        ("wrong client_secret hunter", "hunter"),
        ("running login -u hunter", "hunter"),
        ("reading user: hunter is gone", "hunter"),
        ("reading (a) hunter", "hunter"),
        ("could not execute CREATE USER app identified by sunshine", "sunshine"),
        ("could not execute CREATE USER app IDENTIFIED BY window", "window"),
        ("authentication with sunshine failed", "sunshine"),
        ("authentication with Sunshine failed", "Sunshine"),
        ("parsing sunshine: invalid syntax", "sunshine"),
        ("creating User with sunshine", "sunshine"),
        ("creating Password Sunshine", "Sunshine"),
        ("rejected correcthorsebatterystaple", "correct"),
        ("login failed: passcode: HunterGatherer", "Hunter"),
        ("creating user: HunterGatherer: taken", "Hunter"),
    ],
)
def test_summaries_lose_secrets_and_ids(summary, secret):
    assert secret not in scrub(summary)
    assert scrub(summary).split()[0] == summary.split()[0]


@pytest.mark.parametrize(
    "summary",
    [
        "Error acquiring the state lock",
        "creating thing: 429 Too Many Requests",
        "operation error EC2: RunInstances, InsufficientInstanceCapacity",
        "Invalid for_each argument",
        "boom",
        "creating Zanzibar Gizmo: timeout",
        "creating gizmo: code: GizmoIsSulking",
        "creating gizmo: GizmoLimitExceeded: wait",
    ],
)
def test_plain_summaries_stay_whole(summary):
    assert scrub(summary) == summary


AWS = "reading Role (ci): operation error IAM: GetRole, https response error StatusCode: 400, "


@pytest.mark.parametrize(
    ("heading", "detail", "summary"),
    [
        (
            AWS + "RequestID: 7f3a-9, api error Throttling: Rate exceeded",
            "",
            "reading Role (…): operation error IAM: GetRole, StatusCode: 400, "
            "api error Throttling: Rate exceeded",
        ),
        (
            'creating Subnet (Subscription: "1"',
            'Name: "a"): unexpected status 409 with error: AnotherOperationInProgress: Wait.',
            "creating Subnet (…): AnotherOperationInProgress",
        ),
        (
            'creating Plan: Code="QuotaExceeded" Message="No quota for payments."',
            "",
            "creating Plan: Code=…: QuotaExceeded",
        ),
        (
            "Error in function call",
            'Call to function "file" failed: function returned an inconsistent result.',
            "Error in function call: function returned an inconsistent result",
        ),
        ('creating gizmo: Code="GizmoIsSulking"', "", "creating gizmo: Code=…: GizmoIsSulking"),
        ("Error acquiring the state lock", "Who: ci@runner", "Error acquiring the state lock"),
    ],
)
def test_a_summary_keeps_what_tells_errors_apart(heading, detail, summary):
    assert summarise(heading, detail) == summary
    assert not is_provider_bug(heading, detail)


def test_a_code_survives_a_heading_that_is_too_long():
    assert summarise("waiting for it: " * 30 + "AccessDenied: no").endswith("AccessDenied")


SURROUNDINGS = st.lists(st.sampled_from([*"\"'`\\()[]{}=:,-/ ", "Error", "api error ", "code: "]))


@given(SURROUNDINGS, st.from_regex(r"[a-z]{3}[0-9]{2}[A-Z]{3}", fullmatch=True), SURROUNDINGS)
def test_no_quoting_lets_a_secret_through(before, secret, after):
    text = "".join([*before, secret, *after])
    assert secret not in summarise(text, text)


@pytest.mark.parametrize(
    "code",
    [
        "IPv6PremiumAddressCountLimitReached",
        "K8sVersionNotSupported",
        "InvalidRequestFormatForS3",
        "StandardSkuPublicIPAddressCannotBeUsedWithBasicSkuLoadBalancerInTheSameVirtualNetworkOrSubnet",
        "GizmoNeedsItsOwnIP",
    ],
)
@pytest.mark.parametrize("form", ["unexpected status 400 with error: {}: no more.", 'Code="{}"'])
def test_a_long_code_stays_and_random_text_does_not(code, form):
    opening = 'updating Address (Name: "a"): '
    assert code in summarise(opening + form.format(code))
    assert "Zq7" not in summarise(opening + form.format("Zq7Xwab9Lm4Tb2"))
