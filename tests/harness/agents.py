"""Real agents, and a team that sends them runs."""

import contextlib
import io
import json
import os
import signal
import subprocess
import tarfile
from compression import zstd
from pathlib import Path
from secrets import token_hex

from harness.machine import Machine
from harness.processes import PATIENCE, Job, end_group, start_group, wait_until
from harness.server import OURS, attributes

FINAL = ("applied", "planned_and_finished", "errored", "canceled", "discarded")


def gated(folder):
    """Makes one resource, and then waits for the file `open` in `folder`. Each start adds a line to `begun` there."""
    return f"""
        resource "terraform_data" "before" {{ input = "gated-secret-4f1c9a" }}
        resource "terraform_data" "gate" {{
          depends_on = [terraform_data.before]
          provisioner "local-exec" {{
            command = "cd {folder}; echo x >> begun; until [ -e open ]; do sleep 0.05; done"
          }}
        }}
    """


def archive_of(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text.encode())
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


def encrypted(job, state):
    """An unsaved state, as docs/design/formats.md specifies it."""
    plain = zstd.compress(f"tfkeep-unsaved-1 {job['token']}\n".encode() + state)
    return subprocess.run(["age", "-r", job["recipient"]], input=plain, capture_output=True, check=True).stdout


class Agent:
    """Has a machine of its own. `before` is a command to run it under."""

    def __init__(self, root, cli_config, options, env, before=()):
        self.machine = Machine(root, cli_config, "tofu")
        self.env = {name: str(value) for name, value in (self.machine.env | env).items() if value is not None}
        self.command = [*before, "tfkeep", "agent", *options]
        self.data = self.machine.home / "state/tfkeep/agent"
        self.log_file = root / "agent.log"
        self._jobs = set()

    def start(self):
        self.process = start_group(self.command, self.log_file, self.env)
        return self

    def log(self, message):
        lines = [json.loads(line) for line in self.log_file.read_text().split("\n")[:-1] if line.startswith("{")]
        return [line for line in lines if line["message"] == message]

    def jobs(self):
        """Its children, each of which leads a process group."""
        with contextlib.suppress(OSError):
            pid = self.process.pid
            self._jobs |= {int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()}
        return self._jobs

    def wait_until_tidy(self):
        """A job removes its folder, which holds the configuration, only after it has reported its outcome."""
        wait_until(lambda: not any((self.data / "jobs").iterdir()), "the job's folder to go")

    def stop(self):
        self.process.send_signal(signal.SIGTERM)

    def wait(self):
        return self.process.wait(PATIENCE)

    def kill(self, with_jobs=True):
        jobs = self.jobs()
        if self.process.poll() is None:
            end_group(self.process)
        while with_jobs and jobs:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(jobs.pop(), signal.SIGKILL)


class RemoteWorkspace:
    """A pool of its own on `server`, and a workspace that runs there. `token` has the role `write`."""

    def __init__(self, server):
        self.server = server
        self.name = f"n{token_hex(4)}"
        pool = server.call("POST", "/api/v2/organizations/default/agent-pools", attributes(name=self.name))
        self.pool = pool.data["id"]
        made = server.call("POST", f"/api/v2/agent-pools/{self.pool}/authentication-tokens", attributes())
        self.pool_token = made.data["attributes"]["token"]
        self.id = server.create_workspace(self.name, execution_mode="agent", agent_pool_id=self.pool)
        self.token = server.token(self.name, "write", f"{self.name}*")

    def set(self, *options):
        self.server.admin("workspace", "set", self.name, *options)

    def submit(self, main, speculative=False, archive=None, **settings):
        """Starts a run without a CLI, on tofu, and gives its id."""
        call = self.server.call
        call("PATCH", f"/api/v2/workspaces/{self.id}", attributes(engine="tofu"))
        path = f"/api/v2/workspaces/{self.id}/configuration-versions"
        made = call("POST", path, attributes(speculative=speculative), token=self.token).data
        call("PUT", made["attributes"]["upload-url"], archive or archive_of({"main.tf": main}), token=None)
        wanted = attributes(**settings)
        links = {"workspace": self.id, "configuration-version": made["id"]}
        wanted["data"]["relationships"] = {name: {"data": {"id": value}} for name, value in links.items()}
        return call("POST", "/api/v2/runs", wanted, token=self.token).data["id"]

    def runs(self):
        """Their ids, the newest first."""
        return [run["id"] for run in self.server.call("GET", f"/api/v2/workspaces/{self.id}/runs?page[size]=100").data]

    def run(self, run=None):
        return self.server.call("GET", f"/api/v2/runs/{run or self.runs()[0]}").data["attributes"]

    def status(self, run=None):
        return self.run(run)["status"]

    def wait(self, run=None, until=()):
        """For one of those statuses, or a final one. Gives it."""
        wait_until(self.runs, "a run")
        wait_until(lambda: self.status(run) in (*until, *FINAL), f"{until or 'the end'}")
        return self.status(run)

    def log(self, run=None):
        return self.server.admin("run", "log", run or self.runs()[0]).out

    def resources(self):
        answer = self.server.request("GET", f"/state/default/{self.name}")
        return set() if answer.status == 404 else {resource["name"] for resource in answer.json()["resources"]}

    def claim(self, run, phase, abilities=("workload-identity",)):
        """As an agent would. Gives the job."""
        claim = {"offer": {"run": run, "phase": phase}, "attempt": token_hex(16), "agent": "a test"}
        claim["abilities"] = abilities
        return self.server.call("POST", f"{OURS}/agent/claims", claim, token=self.pool_token).json()

    def finish(self, job, ending="succeeded"):
        outcome = {"ending": ending, "planned": {"has_changes": True, "verdict": "minor"}}
        self.server.call("POST", f"{OURS}/job/outcome", outcome, token=job["token"])

    def job(self, phase):
        """Takes a new run as far as that phase with no agent, and gives the job."""
        run = self.submit("", auto_apply=True)
        job = self.claim(run, "plan")
        if phase == "plan":
            return job
        self.server.call("PUT", f"{OURS}/job/files/plan", b"a plan", token=job["token"])
        self.finish(job)
        return self.claim(run, "apply")


class Team(RemoteWorkspace):
    """Adds agents, and a machine whose user has the workspace's `token`."""

    def __init__(self, server, machine, folder, cli_config):
        super().__init__(server)
        self.machine, self.folder, self.cli_config = machine, folder, cli_config
        self.agents = []
        server.connect(machine, self.token)

    def agent(self, *options, before=(), **env):
        server = self.server
        access = {"TFKEEP_ADDRESS": server.url, "TFKEEP_AGENT_TOKEN": self.pool_token, "SSL_CERT_FILE": server.ca}
        root = self.folder / f"agent-{len(self.agents)}"
        self.agents.append(Agent(root, self.cli_config, options, access | env, before))
        return self.agents[-1].start()

    def stack(self, block="cloud", **options):
        return self.server.stack(self.machine, block, self.name, **options)

    def start(self, stack, *arguments):
        """The bare engine, in the background on a terminal."""
        job = Job([self.machine.engine, *arguments], stack.path, self.machine.env, terminal=True)
        self.machine.jobs.append(job)
        return job

    def end(self):
        for agent in self.agents:
            agent.kill()
