// Numbers and times, as people read them.

const UNKNOWN = "–";

export const count = (number) => number?.toLocaleString("en") ?? UNKNOWN;

export function duration(seconds) {
  if (seconds === null || seconds === undefined) return UNKNOWN;
  if (seconds < 0.9995) return `${Math.round(Math.max(0, seconds) * 1000)} ms`;
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  const whole = Math.round(seconds);
  const [minutes, hours, days] = [60, 3600, 86400].map((unit) => Math.floor(whole / unit));
  if (!hours) return `${minutes} min ${whole % 60} s`;
  return days ? `${days} d ${hours % 24} h` : `${hours} h ${minutes % 60} min`;
}

export function cost(dollars) {
  if (dollars === null || dollars === undefined) return UNKNOWN;
  if (dollars > 0 && dollars < 0.0001) return "< $0.0001";
  return `$${dollars.toFixed(dollars > 0 && dollars < 1 ? 4 : 2)}`;
}

export function tokens(usage) {
  if (!usage?.model_calls) return UNKNOWN;
  return `${count(usage.input_tokens)} in · ${count(usage.output_tokens)} out`;
}

export function moment(epochSeconds) {
  if (!epochSeconds) return UNKNOWN;
  const date = new Date(epochSeconds * 1000);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(undefined, isToday ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" });
}
