// Serves a folder as any static host would, and prints what pages report.

import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { text } from "node:stream/consumers";

const types = { ".html": "text/html", ".js": "text/javascript" };

createServer(async (request, response) => {
  if (request.method === "POST") {
    console.log(await text(request).catch(() => "{}"));
    return response.end();
  }
  const path = new URL(request.url, "http://host").pathname.replace(/\/$/, "/index.html");
  const body = await readFile(join(process.argv[2], path)).catch(() => undefined);
  response.writeHead(body ? 200 : 404, { "Content-Type": types[extname(path)] ?? "application/octet-stream" }).end(body);
}).listen(80, () => console.log("{}"));
