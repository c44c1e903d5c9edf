import { Field } from '../ui/Controls';

/** Format options by their names in the API. An empty one is left to the server. */
export type Options = Record<string, string>;

interface Option {
  name: string;
  label: string;
  /** The formats that have it; else all do. */
  formats?: string[];
  choices?: [value: string, label: string][];
  example?: string;
}

const textual = ['csv', 'json', 'logfmt', 'combined', 'regex'];

const all: Option[] = [
  {
    name: 'format', label: 'Format',
    choices: [['csv', 'CSV'], ['json', 'JSON'], ['parquet', 'Parquet'], ['avro', 'Avro'], ['logfmt', 'logfmt'], ['combined', 'Access log'], ['regex', 'Regular expression']],
  },
  { name: 'pattern', label: 'Pattern', formats: ['regex'], example: '^(?P<level>\\w+) (?P<message>.*)' },
  { name: 'record_start', label: 'A record starts with', formats: ['regex', 'logfmt', 'combined'], example: '^\\[\\d{4}-' },
  { name: 'delimiter', label: 'Delimiter', formats: ['csv'], example: 'Automatic' },
  { name: 'header', label: 'Header row', formats: ['csv'], choices: [['true', 'Yes'], ['false', 'No']] },
  { name: 'decimal', label: 'Decimal mark', formats: textual, choices: [['.', 'Point: 1,234.5'], [',', 'Comma: 1.234,5']] },
  { name: 'overflow', label: 'Overflow of fields', formats: ['csv'], choices: [['reject', 'Reject the row'], ['last', 'Add to the last']] },
  { name: 'encoding', label: 'Encoding', formats: textual, example: 'e.g. windows-1252' },
  { name: 'time_format', label: 'Time format', example: 'e.g. %d/%m/%Y' },
  { name: 'time_zone', label: 'Time zone', example: 'e.g. Europe/Madrid' },
  { name: 'registry', label: 'Schema registry', formats: ['avro'], example: 'https://host:8081' },
  { name: 'schema', label: 'Schema', formats: ['avro'], example: 'For bare records' },
];

const offered = ({ format }: Options) => all.filter(({ formats }) => !formats || (format ? formats.includes(format) : formats.includes('csv')));

/** The options that are set, and that the chosen format has. */
export const chosenOptions = (options: Options): [string, string][] => offered(options).flatMap(({ name }) => (options[name] ? [[name, options[name]]] : []));

export function FormatOptions({ options, onChange }: { options: Options; onChange: (options: Options) => void }) {
  return (
    <div class="format-options">
      {offered(options).map(({ name, label, choices, example }) => {
        const value = options[name] ?? '';
        const set = (event: { currentTarget: { value: string } }) => onChange({ ...options, [name]: event.currentTarget.value });
        return (
          <Field key={name} label={label}>
            {choices ? (
              <select value={value} onChange={set}>
                <option value="">Automatic</option>
                {choices.map(([choice, text]) => <option key={choice} value={choice}>{text}</option>)}
              </select>
            ) : <input value={value} placeholder={example} spellcheck={false} onInput={set} />}
          </Field>
        );
      })}
    </div>
  );
}
