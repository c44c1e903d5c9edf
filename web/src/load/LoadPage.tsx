import './load.css';
import { useEffect, useRef, useState } from 'preact/hooks';
import { useDenial } from '../api/session';
import { Button } from '../ui/Button';
import { formatBytes } from '../ui/format';
import { Card, Page } from '../ui/Page';
import { Empty } from '../ui/States';
import { toastError } from '../ui/toast';
import { Setup } from './Setup';

/** Takes files that are dropped anywhere, since the browser would open one that missed. Tells whether any is overhead. */
function useDrop(take: (files: FileList) => void): boolean {
  const [overhead, setOverhead] = useState(false);
  useEffect(() => {
    function handle(event: DragEvent) {
      if (!event.dataTransfer?.types.includes('Files')) return;
      event.preventDefault();
      setOverhead(event.type === 'dragover');
      if (event.type === 'drop') take(event.dataTransfer.files);
    }
    const listening = new AbortController();
    for (const type of ['dragover', 'dragleave', 'drop'] as const) addEventListener(type, handle, { signal: listening.signal });
    return () => listening.abort();
  });
  return overhead;
}

export function LoadPage() {
  const [chosen, setChosen] = useState<{ file: File; turn: number }>();
  const picker = useRef<HTMLInputElement>(null);
  const denial = useDenial('write');

  function take([file, ...others]: Iterable<File>) {
    if (others.length > 0) toastError('drop one file at a time; freshet load takes many');
    else if (file?.size === 0) toastError(`“${file.name}” is empty`);
    else if (file) setChosen({ file, turn: (chosen?.turn ?? 0) + 1 });
  }
  const overhead = useDrop(take);

  if (denial) return <Page title="Load a file"><Card><Empty icon="lock" title="You cannot load files">{denial}.</Empty></Card></Page>;
  const pick = () => picker.current?.click();
  return (
    <Page
      title="Load a file" lead={chosen ? `${chosen.file.name} · ${formatBytes(chosen.file.size)}` : 'Nothing is stored until you have seen how it will be read.'}
      actions={chosen && <Button icon="file" onClick={pick}>Another file</Button>}
    >
      <input ref={picker} type="file" hidden onChange={({ currentTarget }) => { take(currentTarget.files ?? []); currentTarget.value = ''; }} />
      {chosen ? <Setup key={chosen.turn} file={chosen.file} /> : (
        <div class={overhead ? 'drop-zone overhead' : 'drop-zone'}>
          <Empty icon="upload" title="Drop a file here" action={<Button kind="primary" onClick={pick}>Choose a file</Button>}>
            CSV, JSON, Parquet, Avro or a log, plain or compressed with gzip or zstd.
          </Empty>
        </div>
      )}
    </Page>
  );
}
