// Builds the engine for the npm package, with Go. "npm pack" runs it.

import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";

const here = fileURLToPath(new URL(".", import.meta.url));
const go = (/** @type {string[]} */ ...args) => execFileSync("go", args, { cwd: here, encoding: "utf8", env: { ...process.env, GOOS: "js", GOARCH: "wasm" } }).trim();

// These are off the path of a packet. Without inlining, they take 0.4 MB less to download.
const own = ["proto", "chat/...", "overlay/...", "discovery", "im/...", "facade", "gateway/...", "arbitration", "admission/...", "replication/ownership", "replication/blob", "replication/static", "peer/ticket", "replication/forward/..."];
const cold = [
  "google.golang.org/protobuf/...", "github.com/fxamacker/...", "encoding/json", "log/...", "fmt", "reflect", "math/big", "compress/...",
  ...own.map((folder) => `${go("list", "-m")}/${folder}`),
];

const scratch = mkdtempSync(join(tmpdir(), "throng-"));
try {
  go("build", "-trimpath", "-ldflags=-s", ...cold.map((pattern) => `-gcflags=${pattern}=-l`), "-o", join(scratch, "engine.wasm"), "./internal/wasm");
  writeFileSync(join(here, "throng/engine.bin"), gzipSync(readFileSync(join(scratch, "engine.wasm")), { level: 9, memLevel: 7 }));
  writeFileSync(join(here, "throng/wasm_exec.js"), readFileSync(join(go("env", "GOROOT"), "lib/wasm/wasm_exec.js")));
} finally {
  rmSync(scratch, { recursive: true });
}
