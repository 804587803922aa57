"""The designs of the loads."""

GUARDRAILS = [
    {"name": f"m{number}", "reward": {"family": "bernoulli"}, "margin": 0.01}
    | {"direction": "minimize"}
    for number in range(3)
]


def varied(number):
    """The fields of one of many experiments, no two of which have the same design.

    They have 2 to 8 arms and each its own delta, and a fifth of them bet. The remainder of the
    number by four is how many guardrails there are, which `load.lua` relies on.
    """
    fields = {"arms": 2 + number % 7, "delta": 0.01 / (1 + number)}
    if guardrails := GUARDRAILS[: number % 4]:
        fields["metrics"] = guardrails
    if number % 5 == 4:
        fields["stopping"] = {"rule": "betting"}
    return fields
