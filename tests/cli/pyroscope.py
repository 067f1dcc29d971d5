#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-3.0-or-later
"""A stand-in for Pyroscope's POST /ingest on loopback: pyroscope.py FOLDER [CERTIFICATE KEY].

It makes the checks of Pyroscope's source (commit 3fe6a457) in their order, with their default
limits and statuses, and with the phrases by which a client can tell refusals apart. In FOLDER:

    port        written once it listens
    rules       read for each request: lines of NAME=VALUE that replace those of RULES
    requests    a line for each: the status, a digest of the body, and the profile's time in ms
    stored      a line for each accepted sample, with tabs between its time in ms, its profile
                type, its labels, its stack from the outside in, and its value
    last        the body of the last request
"""
import datetime
import gzip
import hashlib
import http.server
import json
import pathlib
import re
import ssl
import sys
import time
import urllib.parse
from collections import defaultdict
from typing import Any

RULES = {
    "older-than": "3600", "newer-than": "600", "size": str(4 << 20), "burst": str(2 << 20),
    "samples": "16000", "depth": "1000", "labels": "30", "label-size": "2048", "series": "5000",
    "tenant": "", "authorization": "",
    # A proxy's answer; or "storage" for a server whose own back end is down.
    "fault": "",
    # Storage fails only for a profile that has this string.
    "poison": "",
    # After storing: "lost" hangs up, and "held" waits until the rule is changed.
    "reply": "",
}

Message = dict[int, list[Any]]
Labels = tuple[tuple[str, str], ...]


class Refusal(Exception):
    pass


def require(condition: object, status: int, words: str) -> None:
    if not condition:
        raise Refusal(status, words)


def varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return value, at


def message(data: bytes) -> Message:
    fields: Message = defaultdict(list)
    at = 0
    while at < len(data):
        key, at = varint(data, at)
        value, at = varint(data, at)
        require(key & 7 in (0, 2), 422, "cannot parse the profile")
        fields[key >> 3].append(data[at:at + value] if key & 7 else value)
        at += value if key & 7 else 0
    return fields


def number(fields: Message, field: int) -> int:
    return int(fields[field][-1]) if fields[field] else 0


def packed(fields: Message, field: int) -> list[int]:
    data, at, values = b"".join(fields[field]), 0, []
    while at < len(data):
        value, at = varint(data, at)
        values.append(value)
    return values


def utc(seconds: float) -> str:
    moment = datetime.datetime.fromtimestamp(seconds, datetime.timezone.utc)
    return moment.strftime("%Y-%m-%d %H:%M:%S.%f")[:-3] + " +0000 UTC"


class Handler(http.server.BaseHTTPRequestHandler):
    folder = pathlib.Path(sys.argv[1])
    series: set[tuple[str, Labels]] = set()
    time_ms = 0

    def rule(self, name: str) -> str:
        lines = (self.folder / "rules").read_text().splitlines()
        return (RULES | {key: value for key, _, value in (x.partition("=") for x in lines)})[name]

    def limit(self, name: str) -> int:
        return int(self.rule(name))

    def check_request(self) -> str:
        url = urllib.parse.urlsplit(self.path)
        query = dict(urllib.parse.parse_qsl(url.query))
        if self.rule("fault").isdigit():
            raise Refusal(self.limit("fault"), "a proxy says \x1b[31mno")
        require(url.path == "/ingest", 404, "no such page")
        for name, header in ("authorization", "Authorization"), ("tenant", "X-Scope-OrgID"):
            require(self.rule(name) in ("", self.headers[header]), 401, f"wrong {name}")
        require(re.fullmatch(r"[\w./-]+", query.get("name", ""), re.ASCII), 400, "bad name")
        require(query.get("format") == "pprof", 422, "only pprof is understood here")
        return query["name"]

    def check_time(self) -> None:
        when, now = self.time_ms / 1000, time.time()
        start, end = now - self.limit("older-than"), now + self.limit("newer-than")
        require(start < when < end, 422,
                f"outside of ingestion window (profile timestamp: {utc(when)}, "
                f"the ingestion window starts at {utc(start)} and ends at {utc(end)})")

    def check_labels(self, labels: dict[str, str]) -> None:
        # The server adds __name__, __delta__ and pyroscope_spy.
        require(len(labels) + 3 <= self.limit("labels"), 422, "too many label names; limit")
        for key, value in labels.items():
            require(re.fullmatch(r"[A-Za-z_.][\w.]*", key, re.ASCII), 422, "invalid labels")
            require(len(value.encode()) <= self.limit("label-size"), 422, "label value too long")

    def ingest(self, body: bytes) -> list[str]:
        service = self.check_request()
        data = gzip.decompress(body)
        require(len(data) <= self.limit("size"), 422,
                "decompressed size exceeds maximum allowed size")
        profile = message(data)
        self.time_ms = number(profile, 9) // 1000000
        require(len(data) <= self.limit("burst"), 429, "push rate limit exceeded")
        require(profile[1], 422, "empty profile")
        self.check_time()
        require(len(profile[2]) <= self.limit("samples"), 422, "exceeds the samples count limit")

        strings: list[str] = [text.decode() for text in profile[6]]
        require(strings[:1] == [""], 422, "string 0 is not empty")
        names = {number(f, 1): strings[number(f, 2)] for f in map(message, profile[5])}
        places = {number(place, 1): [names[number(message(line), 1)] for line in place[4]]
                  for place in map(message, profile[4])}
        require(0 not in names and 0 not in places, 422, "an id is 0")
        *types, period = (f"{strings[number(kind, 1)]}:{strings[number(kind, 2)]}"
                          for kind in map(message, profile[1] + profile[11]))
        require("-" not in "".join(types), 422, "sample type contains -")
        metric = "process_cpu" if "cpu" in "".join(types) else types[-1].split(":")[0]

        rows, series = [], set(self.series)
        for sample in map(message, profile[2]):
            require(len(packed(sample, 2)) == len(types), 422, "sample value length mismatch")
            labels = {"service_name": service} | {
                strings[number(label, 1)]: strings[number(label, 2)]
                for label in map(message, sample[3]) if number(label, 2)}
            self.check_labels(labels)
            pairs = tuple(sorted(labels.items()))
            # Too deep a stack is no error: it loses its inner end.
            stack = [name for place in packed(sample, 1)[-self.limit("depth"):]
                     for name in places[place]]
            for kind, value in zip(types, packed(sample, 2)):
                series.add((kind, pairs))
                rows.append(f"{self.time_ms}\t{metric}:{kind}:{period}\t"
                            f"{','.join(map('='.join, pairs))}\t{';'.join(stack[::-1])}\t{value}\n")
        require(len(series) <= self.limit("series"), 429, "Maximum active series limit exceeded")
        require(self.rule("fault") != "storage" and self.rule("poison") not in strings[1:], 422,
                "unavailable: no back end answers")
        self.series.update(series)
        return rows

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status, words, rows = 200, "", []
        try:
            rows = self.ingest(body)
        except Refusal as refusal:
            status, words = refusal.args
        except (LookupError, OSError, ValueError) as error:
            status, words = 422, f"malformed profile: {error!r}"
        (self.folder / "last").write_bytes(body)
        with open(self.folder / "stored", "a", encoding="utf-8") as stored:
            stored.writelines(rows)
        with open(self.folder / "requests", "a") as requests:
            print(status, hashlib.sha256(body).hexdigest(), self.time_ms, file=requests)
        while self.rule("reply") == "held":
            time.sleep(0.02)
        if self.rule("reply") == "lost":
            return
        if words and not self.rule("fault").isdigit():
            words = json.dumps({"code": "unknown", "message": words}) + "\n"
        self.send_response(status)
        self.send_header("Content-Length", str(len(words)))
        self.end_headers()
        self.wfile.write(words.encode())

    def log_message(self, *_: Any) -> None:
        pass


def main() -> None:
    server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    if sys.argv[2:]:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(sys.argv[2], sys.argv[3])
        server.socket = context.wrap_socket(server.socket, server_side=True)
    (Handler.folder / "port.new").write_text(str(server.server_port))
    (Handler.folder / "port.new").rename(Handler.folder / "port")
    server.serve_forever()


main()
