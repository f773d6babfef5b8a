// Eclipse Tahu's Sparkplug B coder. Usage: node sparkplug.mjs PEERS_DIR encode|decode
// It turns a JSON list of payloads on the standard input into a list of their bytes in hex, or back.
import { Buffer } from "node:buffer";
import { createRequire } from "node:module";
import process from "node:process";
import { json } from "node:stream/consumers";

const tahu = createRequire(`${process.argv[2]}/`)("sparkplug-payload").get("spBv1.0");
const coders = {
  encode: (payload) => Buffer.from(tahu.encodePayload(payload)).toString("hex"),
  decode: (hex) => tahu.decodePayload(Buffer.from(hex, "hex")),
};
process.stdout.write(JSON.stringify((await json(process.stdin)).map(coders[process.argv[3]])));
