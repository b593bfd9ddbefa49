import json


def config(**groups):
    return f"webhook_sink_config = '{json.dumps(groups)}'"


def quick_retries(most=3, **groups):
    return config(Retry={"Max": most, "Backoff": "1ms"}, **groups)
