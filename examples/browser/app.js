// A to-do list whose items live on the server.
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

const page = readFileSync(new URL("index.html", import.meta.url));

/** @type {string[]} */
const items = [];

createServer(async (request, response) => {
  console.log(request.method, request.url);
  if (request.url === "/") {
    response.writeHead(200, { "content-type": "text/html; charset=utf-8" }).end(page);
  } else if (request.url === "/items") {
    if (request.method === "POST") items.push(await text(request));
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(items));
  } else {
    response.writeHead(request.url === "/health" ? 204 : 404).end();
  }
}).listen(Number(process.env.PORT), "127.0.0.1");
