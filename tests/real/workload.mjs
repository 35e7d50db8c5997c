// Compiled code, garbage, worker threads, the thread pool, children, signals and a socket on loopback.
import { execFileSync } from "node:child_process";
import nodeCrypto from "node:crypto";
import { once } from "node:events";
import net from "node:net";
import { promisify } from "node:util";
import { Worker, isMainThread, parentPort } from "node:worker_threads";
import zlib from "node:zlib";

function churn() {
  let sum = 0;
  for (let round = 0; round < 30; round++) {
    const rows = Array.from({ length: 20000 }, (_, at) => ({ key: (at * 7919 + round) % 10007 }));
    sum += JSON.parse(JSON.stringify(rows.sort((a, b) => a.key - b.key)))[round * 100].key;
  }
  return sum;
}

async function echo(text) {
  const server = net.createServer((socket) => socket.pipe(socket)).listen(0, "127.0.0.1");
  await once(server, "listening");
  const client = net.connect(server.address().port, "127.0.0.1").end(text);
  const [answer] = await once(client, "data");
  server.close();
  return String(answer);
}

async function main() {
  const workers = [1, 2].map(() => once(new Worker(new URL(import.meta.url)), "message"));
  console.log(churn(), await Promise.all(workers));
  const key = await promisify(nodeCrypto.pbkdf2)("word", "salt", 200000, 16, "sha256");
  console.log(key.toString("hex"), (await promisify(zlib.gzip)(Buffer.alloc(1 << 24, key))).length);
  console.log(String(execFileSync("sh", ["-c", "echo child"])), await echo("echo"));
  // A signal's listener alone does not keep the process alive.
  const timer = setTimeout(() => console.log("no signal came"), 60000);
  const signal = once(process, "SIGUSR2");
  process.kill(process.pid, "SIGUSR2");
  console.log((await signal)[0]);
  clearTimeout(timer);
}

if (isMainThread) main();
else parentPort.postMessage(churn());
