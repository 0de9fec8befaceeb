"""As much of wandb's server as its sweep, its agent and a run need, on loopback."""

import gzip
import itertools
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import yaml


class MockWandb(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.config, self.trials, self.history = "", [], {}
        self.sweeps, self.joined = [], set()
        """Each sweep's config, and the sweeps that runs have named."""
        self.refuses = lambda path: False
        """Whether a request gets a 503."""

    def answer(self, query, variables):
        operation = re.search(r"(?:query|mutation)\s+(\w+)", query)[1]
        project = {"id": "p", "name": "fairbench", "entity": {"id": "e", "name": "team"}}
        match operation:
            case "Viewer":
                teams = {"edges": []}
                return {
                    "viewer": {"id": "u", "entity": "team", "username": "user", "flags": "{}", "teams": teams}
                }
            case "UpsertSweep":
                self.config = variables["config"]
                self.sweeps.append(yaml.safe_load(self.config))
                space = yaml.safe_load(self.config)["parameters"]
                points = itertools.product(*(spec.get("values", ()) for spec in space.values()))
                self.trials = [
                    {key: {"value": v} for key, v in zip(space, point, strict=True)} for point in points
                ]
                return {
                    "upsertSweep": {
                        "sweep": {"name": "sweep1", "project": project},
                        "configValidationWarnings": [],
                    }
                }
            case "SweepWithRuns":
                sweep = {
                    "id": "s",
                    "name": "sweep1",
                    "state": "RUNNING",
                    "config": self.config,
                    "runs": {"edges": []},
                }
                return {"project": {"sweep": sweep}}
            case "CreateAgent":
                return {"createAgent": {"agent": {"id": "agent1"}}}
            case "Heartbeat":
                commands = []
                if not json.loads(variables["runState"]) and self.trials:
                    run = {"type": "run", "run_id": f"trial{len(self.trials)}", "program": ""}
                    commands = [run | {"args": self.trials.pop()}]
                return {"agentHeartbeat": {"agent": {"id": "agent1"}, "commands": json.dumps(commands)}}
            case "UpsertBucket":
                self.joined.add(variables.get("sweep"))
                bucket = {
                    "id": "b",
                    "name": variables.get("name") or "run",
                    "config": "{}",
                    "project": project,
                }
                return {"upsertBucket": {"bucket": bucket, "inserted": True}}
            case "CreateRunFiles":
                files = [{"name": name, "uploadUrl": f"{self.url}/upload"} for name in variables["files"]]
                return {"createRunFiles": {"runID": "b", "uploadHeaders": [], "files": files}}
        return {}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body
        if self.server.refuses(self.path):
            self.send_error(503)
            return
        reply = {}
        if self.path.endswith("graphql"):
            request = json.loads(body)
            reply = {"data": self.server.answer(request["query"], request.get("variables"))}
        elif self.path.endswith("file_stream"):
            lines = json.loads(body).get("files", {}).get("wandb-history.jsonl", {}).get("content", [])
            for line in lines:
                self.server.history.setdefault(self.path.split("/")[-2], {}).update(json.loads(line))
        content = json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_PUT = do_POST

    def log_message(self, *args):
        pass
