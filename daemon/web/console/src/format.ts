// Times are in UTC throughout, as in the alarms' messages.

export function seconds(time: string): number {
  return Date.parse(time) / 1000;
}

export function timeText(time: string | number, withSeconds = false): string {
  const text = new Date(typeof time === "number" ? 1000 * time : time).toISOString().replace("T", " ");
  return text.slice(0, withSeconds ? 19 : 16);
}

export function spanText(span: number): string {
  const units: [string, number][] = [
    ["days", 86400],
    ["h", 3600],
    ["min", 60],
  ];
  const [unit, size] = units.find(([, size]) => span >= 2 * size) ?? ["s", 1];
  return amount(span / size, unit, 2);
}

export function amount(value: number | string, unit = "", digits = 3): string {
  const number = Number(value);
  if (!Number.isFinite(number)) return "–";
  if (number !== 0 && (Math.abs(number) >= 1e12 || Math.abs(number) < 1e-6))
    return `${number.toLocaleString("en", { notation: "scientific", maximumSignificantDigits: digits })} ${unit}`.trim();
  const options = Math.abs(number) < 10 ** digits ? { maximumSignificantDigits: digits } : { maximumFractionDigits: 0 };
  return `${number.toLocaleString("en", options)} ${unit}`.trim();
}

export function count(value: number | string, noun: string): string {
  return `${Number(value).toLocaleString("en")} ${noun}${Number(value) === 1 ? "" : "s"}`;
}

/** "Gradual drift" for GRADUAL_DRIFT or gradual_drift. */
export function words(name: string): string {
  const text = name.toLowerCase().replaceAll("_", " ").replace("gpu", "GPU");
  return sentence(text);
}

export function sentence(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** A plot's values, with null for the API's "NaN". */
export function numbers(values: (number | string)[]): (number | null)[] {
  return values.map((value) => (Number.isFinite(Number(value)) ? Number(value) : null));
}
