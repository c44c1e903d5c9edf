import { useState } from 'preact/hooks';
import { Button } from '../ui/Button';
import { Field } from '../ui/Controls';
import { Dialog } from '../ui/Dialog';
import { toast } from '../ui/toast';

export function Share({ address, disabled }: { address: string; disabled?: boolean }) {
  const [shown, setShown] = useState(false);
  const link = new URL(address, location.href).href;
  async function copy() {
    try {
      await navigator.clipboard.writeText(link);
      toast('The link is copied');
    } catch {
      // A page that is served over plain HTTP has no clipboard.
      setShown(true);
    }
  }
  return (
    <>
      <Button icon="link" label="Copy a link" disabled={disabled} onClick={copy}>Share</Button>
      {shown && (
        <Dialog title="Share" onClose={() => setShown(false)}>
          <Field label="Link" help="It holds no token."><input readOnly value={link} onFocus={(event) => event.currentTarget.select()} /></Field>
        </Dialog>
      )}
    </>
  );
}
