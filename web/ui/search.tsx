import { useEffect, useLayoutEffect, useRef } from "preact/hooks";

/** The server is asked once the viewer pauses, and not for each key. */
const PAUSE_MS = 250;

interface SearchProps {
  readonly label: string;
  readonly value: string;
  readonly onSearch: (value: string) => void;
}

export function SearchInput({ label, value, onSearch }: SearchProps) {
  const input = useRef<HTMLInputElement>(null);
  const pause = useRef<ReturnType<typeof setTimeout>>(undefined);
  const searched = useRef("");
  const stop = (): void => clearTimeout(pause.current);
  const search = (): void => {
    stop();
    if (!input.current || input.current.value === searched.current) return;
    searched.current = input.current.value;
    onSearch(searched.current);
  };
  // Only a value from elsewhere, such as from Back, may replace what is being typed.
  useLayoutEffect(() => {
    if (value !== searched.current) input.current!.value = value;
    searched.current = value;
  }, [value]);
  useEffect(() => stop, []);
  return (
    <input
      ref={input}
      type="search"
      class="search"
      aria-label={label}
      placeholder={label}
      spellcheck={false}
      onInput={() => {
        stop();
        pause.current = setTimeout(search, PAUSE_MS);
      }}
      onChange={search}
    />
  );
}
