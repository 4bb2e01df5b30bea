"""Programs on stomp.py. Answers one JSON request per line of standard input, until that ends."""

import base64
import concurrent.futures
import itertools
import json
import logging
import os
import queue
import sys
import traceback

import stomp

PATIENCE = 30  # seconds to wait for what must happen; it matters only when a test fails
VERSIONS = {"1.0": stomp.Connection10, "1.1": stomp.Connection11, "1.2": stomp.Connection12}
OPERATIONS = {}


def operation(function):
    OPERATIONS[function.__name__] = function
    return function


class Client(stomp.ConnectionListener):
    """A connection whose calls wait for the broker's answer."""

    def __init__(self, run, connect_headers=None, **options):
        self.version = run.version
        self.messages = queue.Queue()
        self.answers = queue.Queue()
        self.beats = queue.Queue()
        self.receipts = itertools.count()
        host, port = run.addr.split(":")
        self.conn = VERSIONS[run.version]([(host, int(port))], auto_decode=False, **options)
        self.conn.set_listener("", self)
        self.conn.connect(wait=True, headers=connect_headers or {})
        run.clients.append(self)

    def on_message(self, frame):
        self.messages.put(frame)

    def on_receipt(self, frame):
        self.answers.put(frame)

    def on_error(self, frame):
        self.answers.put(frame)

    def on_heartbeat(self):
        self.beats.put(None)

    def call(self, method, *args, headers=None, **options):
        """Calls a method of the connection, and returns "RECEIPT" or "ERROR"."""
        receipt = f"r{next(self.receipts)}"
        if method in ("ack", "nack"):
            options["receipt"] = receipt
        else:
            options["headers"] = {"receipt": receipt, **(headers or {})}
        getattr(self.conn, method)(*args, **options)
        return self.answers.get(timeout=PATIENCE).cmd

    def send(self, destination, *bodies, **headers):
        for body in bodies:
            assert self.call("send", destination, body, headers={"persistent": "true", **headers}) == "RECEIPT"

    def subscribe(self, destination, ack="auto", id="s", **headers):
        return self.call("subscribe", destination, id=id, ack=ack, headers=headers)

    def settle(self, verb, frame, **options):
        if self.version == "1.2":
            ids = [frame.headers["ack"]]
        elif self.version == "1.1":
            ids = [frame.headers["message-id"], frame.headers["subscription"]]
        else:
            ids = [frame.headers["message-id"]]
        return self.call(verb, *ids, **options)

    def next(self):
        return self.messages.get(timeout=PATIENCE)

    def texts(self, count):
        """Returns the next bodies, with a star after those that were redelivered."""
        frames = [self.next() for _ in range(count)]
        return [f.body.decode() + "*" * (f.headers.get("redelivered") == "true") for f in frames]

    def close(self):
        if self.conn.is_connected():
            self.conn.disconnect()


class Run:
    """One request's arguments and connections."""

    def __init__(self, addr, name, version="1.2", **args):
        self.addr, self.name, self.version, self.args = addr, name, version, args
        self.queue, self.topic = f"/queue/{name}", f"/topic/{name}"
        self.clients = []


@operation
def send(run):
    """Sends one message. Without a content-length, ActiveMQ takes it as text."""
    client = Client(run, auto_content_length=run.args["binary"])
    client.send(run.queue, base64.b64decode(run.args["body"]), **run.args["headers"])


@operation
def receive(run):
    client = Client(run)
    client.subscribe(run.queue)
    frame = client.next()
    return {"headers": frame.headers, "body": base64.b64encode(frame.body).decode()}


def ack_second_of_three(run, mode):
    """Returns a client that has then subscribed again."""
    client = Client(run)
    client.send(run.queue, "a", "b", "c")
    client.subscribe(run.queue, ack=mode)
    _, second, _ = client.next(), client.next(), client.next()
    client.settle("ack", second)
    client.call("unsubscribe", id="s")
    client.subscribe(run.queue)
    return client


@operation
def cumulative_ack(run):
    return ack_second_of_three(run, "client").texts(1)


@operation
def individual_ack(run):
    return ack_second_of_three(run, "client-individual").texts(2)


@operation
def nack(run):
    client = Client(run)
    client.send(run.queue, "bad", run=run.name)
    client.subscribe(run.queue, ack="client-individual")
    client.settle("nack", client.next())
    client.subscribe("/queue/ActiveMQ.DLQ", id="dead", selector=f"run = '{run.name}'")
    dead = client.next()
    return [dead.body.decode(), dead.headers["original-destination"].replace(run.name, "NAME")]


@operation
def transactions(run):
    client = Client(run)
    for ending in ("abort", "commit"):
        client.call("begin", ending)
        client.send(run.queue, ending, transaction=ending)
        client.call(ending, ending)
    client.subscribe(run.queue)
    return client.texts(1) + [client.call("commit", "never begun")]


@operation
def selectors(run):
    client = Client(run)
    for n in ("9", "10", "11"):
        client.send(run.queue, n, n=n)
    refusal = client.subscribe(run.queue, id="bad", selector="n >")
    client.subscribe(run.queue, selector="n > 9")
    return [refusal] + client.texts(2)


@operation
def prefetch(run):
    slow, other = Client(run), Client(run)
    slow.send(run.queue, "a", "b", "c")
    slow.subscribe(run.queue, ack="client", **{"activemq.prefetchSize": "1"})
    held = slow.texts(1)
    other.subscribe(run.queue)
    return held + other.texts(2)


@operation
def browse(run):
    client = Client(run)
    client.send(run.queue, "a", "b")
    client.subscribe(run.queue, id="browser", browser="true")
    browsed = client.texts(2) + [client.next().headers["browser"]]
    client.subscribe(run.queue)
    return browsed + client.texts(2)


@operation
def durable_subscription(run):
    client = Client(run, {"client-id": run.name})
    durable = {"activemq.subscriptionName": "sub"}
    client.subscribe(run.topic, **durable)
    client.call("unsubscribe", id="s")
    client.send(run.topic, "kept")
    client.subscribe(run.topic, **durable)
    return client.texts(1)


@operation
def temporary_queue(run):
    asker, answerer = Client(run), Client(run)
    asker.subscribe("/temp-queue/replies")
    asker.send(run.queue, "ping", **{"reply-to": "/temp-queue/replies"})
    answerer.subscribe(run.queue)
    reply_to = answerer.next().headers["reply-to"]
    answerer.send(reply_to, "pong")
    reply = asker.next()
    return [reply_to.split("/")[1], reply.headers["destination"], reply.body.decode()]


@operation
def heartbeats(run):
    """Asks for heartbeats and promises none, so that a busy machine cannot fail it."""
    client = Client(run, heartbeats=(0, 300), heart_beat_receive_scale=100.0)
    for _ in range(2):
        client.beats.get(timeout=PATIENCE)
    return ["beating"]


def answer(line):
    request = json.loads(line)
    run = Run(**request["args"])
    try:
        reply = {"result": OPERATIONS[request["op"]](run)}
    except Exception:
        reply = {"error": traceback.format_exc()}
    for client in run.clients:
        client.close()
    print(json.dumps(reply), flush=True)


logging.disable()
# Requests run on another thread, so that the end of input is seen even while one hangs.
worker = concurrent.futures.ThreadPoolExecutor(1)
for request_line in sys.stdin:
    worker.submit(answer, request_line)
os._exit(0)
