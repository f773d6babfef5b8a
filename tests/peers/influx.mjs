// Writes through InfluxData's own client. Usage: node influx.mjs PEERS_DIR
// The standard input has {url, token, bucket, precision, points: [{measurement, tags, fields, time}]} as JSON.
import { createRequire } from "node:module";
import process from "node:process";
import { json } from "node:stream/consumers";

const { InfluxDB, Point } = createRequire(`${process.argv[2]}/`)("@influxdata/influxdb-client");
const { url, token, bucket, precision, points } = await json(process.stdin);
// It packs batches of over 1000 bytes with gzip.
const writer = new InfluxDB({ url, token }).getWriteApi("plant", bucket, precision, { batchSize: 1e9, maxRetries: 0 });
const kinds = { number: "floatField", boolean: "booleanField", string: "stringField" };
for (const [i, { measurement, tags = {}, fields, time }] of points.entries()) {
  const point = new Point(measurement).timestamp(`${time}`);
  for (const [key, value] of Object.entries(tags)) point.tag(key, value);
  for (const [key, value] of Object.entries(fields)) point[kinds[typeof value]](key, value);
  writer.writePoint(point);
  if (i % 100 === 99) await writer.flush();
}
await writer.close();
