"""Proves the OTLP export against a real Arize Phoenix: `python -m rig.check_phoenix [SCREENSHOT.png]`.

Phoenix is installed under .tools/, or taken from PHOENIX_PYTHON, and runs on loopback with its telemetry off.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path
from urllib.request import urlopen

from pi_ledger import load_session
from pi_ledger.views.spans import spans_of
from rig.browser import chromium
from rig.pi import wait_for
from rig.toolchain import TOOLS

PACKAGES = ("arize-phoenix==20.26.1", "opentelemetry-sdk<1.46")  # it imports a name that later SDKs lack
# Phoenix would open its gRPC port on every interface, and no setting says otherwise. The check needs only HTTP.
SERVE = """
from phoenix.server.grpc_server import GrpcServer
async def stay_closed(self): pass
GrpcServer.__aenter__ = stay_closed
from phoenix.server.main import main
main()
"""


def phoenix_python():
    python = Path(os.environ.get("PHOENIX_PYTHON") or TOOLS / "phoenix" / "bin" / "python")
    if not python.exists():
        venv.create(python.parents[1], with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *PACKAGES], check=True)
    return python


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def stored_spans(address):
    try:
        with urlopen(f"{address}/v1/projects/default/spans?limit=1000") as response:
            return json.load(response)["data"]
    except OSError:
        return None


def check(address, screenshot):
    demo = load_session("demo")
    expected = len(list(spans_of(demo, (), content=True)))
    for _ in range(2):
        export = ["export", "demo", "--format", "otlp", "--content", "--endpoint", address]
        subprocess.run([sys.executable, "-m", "pi_ledger", *export], check=True)
        wait_for(lambda: len(stored_spans(address)) >= expected, 60)
        time.sleep(3)
    spans, totals = stored_spans(address), demo.totals

    def total(name):
        return sum(span["attributes"].get(name, 0) for span in spans)

    assert len(spans) == expected, "sending again added spans"
    assert total("llm.token_count.prompt") == totals.all_tokens - totals.output, "Phoenix counts other input tokens"
    assert total("llm.token_count.completion") == totals.output
    assert abs(total("gen_ai.usage.cost") - totals.cost) < 1e-9
    assert {span["span_kind"] for span in spans} == {"AGENT", "LLM", "TOOL"}
    print(f"Phoenix holds {len(spans)} spans after two exports; their tokens and cost equal the session's.")
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1500, "height": 900})
        page.route("**/*", lambda route: route.continue_() if route.request.url.startswith(address) else route.abort())
        delegating = next(span for span in spans if span["name"] == "invoke_agent scout")
        page.goto(f"{address}/redirects/traces/{delegating['context']['trace_id']}")
        page.get_by_text("invoke_agent scout").first.wait_for()
        page.wait_for_timeout(1500)
        page.screenshot(path=screenshot)
    print(f"Its page is in {screenshot}")


def main():
    port = free_port()
    with tempfile.TemporaryDirectory() as scratch:
        settings = {
            "HOST": "127.0.0.1",
            "PORT": str(port),
            "ALLOWED_SANDBOX_PROVIDERS": "NONE",
            "WORKING_DIR": scratch,
            "TELEMETRY_ENABLED": "false",
            "ALLOW_EXTERNAL_RESOURCES": "false",
        }
        env = {**os.environ, **{f"PHOENIX_{name}": value for name, value in settings.items()}}
        server = subprocess.Popen([phoenix_python(), "-c", SERVE, "serve"], env=env, stdout=subprocess.DEVNULL)
        try:
            address = f"http://127.0.0.1:{port}"
            wait_for(lambda: server.poll() is not None or stored_spans(address) is not None, 90)
            assert server.poll() is None, "Phoenix did not start"
            check(address, sys.argv[1] if sys.argv[1:] else TOOLS / "phoenix.png")
        finally:
            server.terminate()
            server.wait()


if __name__ == "__main__":
    main()
