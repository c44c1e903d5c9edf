import { useMemo, useRef } from 'preact/hooks';
import { useLoad } from '../api/hooks';
import { readDefinition, spellColumns, type Edits, type Inferred } from './columns';
import { describeFile, trialPart } from './file';
import { chosenOptions, type Options } from './FormatOptions';
import { upload, type Receipt } from './upload';

const typingPauseMs = 350;
const sampleRows = '50';

export interface Plan {
  file: File;
  options: Options;
  stream: string;
  create: boolean;
  edits: Edits;
}

export interface Trial {
  receipt: Receipt;
  /** Only the start of the file was read. */
  partial: boolean;
  /** The parameters that would store what was tried. */
  params: [string, string][];
}

async function dryRun(file: File, stream: string, params: [string, string][], signal: AbortSignal): Promise<Trial> {
  await new Promise((resume) => setTimeout(resume, typingPauseMs));
  const body = await trialPart(file, new Map(params).get('format'));
  const { compression } = describeFile(file.name);
  const receipt = await upload({ stream, body, compression, signal, params: [...params, ['dry_run', 'true'], ['sample', sampleRows]] });
  return { receipt, partial: body.size < file.size, params };
}

/** Tries the plan on the server: first as inferred, then with the user's changes to the columns, if there are any. */
export function useTrial({ file, options, stream, create, edits }: Plan) {
  const first = useLoad(useMemo(() => {
    const params: [string, string][] = [...chosenOptions(options), ['create', String(create)]];
    return stream ? (signal: AbortSignal) => dryRun(file, stream, params, signal) : undefined;
  }, [file, options, stream, create]));

  const definition = first.data?.receipt.definition;
  const inferred = useMemo(() => readDefinition(definition ?? ''), [definition]);
  const columns = spellColumns(inferred, edits);
  const edited = columns !== spellColumns(inferred, new Map());
  const second = useLoad(useMemo(() => {
    const params = first.data?.params;
    return edited && params ? (signal: AbortSignal) => dryRun(file, stream, [...params, ['columns', columns]], signal) : undefined;
  }, [file, stream, first.data, columns, edited]));

  const current = edited ? second : first;
  // The last answer stays in sight while the next is on its way.
  const shown = useRef<{ inferred: Inferred[]; trial?: Trial }>({ inferred });
  if (first.data ?? first.error) shown.current.inferred = inferred;
  if (current.data ?? current.error) shown.current.trial = current.data;
  return { ...current, shown: shown.current, taken: create && !!first.data && !definition };
}
