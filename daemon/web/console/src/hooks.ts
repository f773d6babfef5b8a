import { createContext, type RefObject } from "preact";
import { useContext, useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

import { type Params, queryOf, SourceContext } from "./source";
import type { Overview } from "./wire";

/** The daemon's last status. A report has none. */
export const StatusContext = createContext<Overview | undefined>(undefined);

export interface Polled<Answer> {
  /** The last that came, which `error` may have outdated. */
  answer?: Answer;
  error?: Error;
}

/** Asks again `seconds` after each answer, and at once when `revision` changes. With 0, only until it has one. */
export function usePoll<Answer>(route: string, params: Params, seconds: number, revision = ""): Polled<Answer> {
  const source = useContext(SourceContext);
  const key = route + queryOf(params);
  const [state, setState] = useState<Polled<Answer> & { key?: string }>({});
  const askAgain = useRef(() => {});
  useEffect(() => {
    let timer: number | undefined;
    let ended = false;
    let asking = false;
    let again = false;
    const ask = async (): Promise<void> => {
      // A flood of alarms changes the revision faster than a slow link answers.
      again = asking;
      if (asking) return;
      asking = true;
      clearTimeout(timer);
      const result: Polled<Answer> = await source.get<Answer>(route, params).then(
        (answer) => ({ answer }),
        (error: Error) => ({ error }),
      );
      asking = false;
      if (ended) return;
      setState((old) => ({ key, answer: old.key === key ? old.answer : undefined, ...result }));
      const pause = again ? 0 : result.error ? Math.min(seconds || 2, 2) : seconds || undefined;
      if (!source.report && pause !== undefined) timer = setTimeout(askAgain.current, 1000 * pause);
    };
    askAgain.current = () => void ask();
    // Browsers all but stop the timers of a hidden tab.
    const wake = (): void => void (seconds > 0 && !document.hidden && ask());
    document.addEventListener("visibilitychange", wake);
    return () => {
      ended = true;
      clearTimeout(timer);
      document.removeEventListener("visibilitychange", wake);
    };
  }, [key, seconds]);
  useEffect(() => askAgain.current(), [key, seconds, revision]);
  return state.key === key ? state : {};
}

export function useWidth(): [RefObject<HTMLDivElement>, number] {
  const box = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(Math.floor(entry?.contentRect.width ?? 0)));
    if (box.current) observer.observe(box.current);
    return () => observer.disconnect();
  }, []);
  return [box, width];
}
