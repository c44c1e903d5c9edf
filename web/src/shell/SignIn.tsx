import { useState } from 'preact/hooks';
import { whoami } from '../api/client';
import { ApiError, asError } from '../api/error';
import { useAction } from '../api/hooks';
import { identity, keepToken } from '../api/session';
import { Button } from '../ui/Button';
import { Field } from '../ui/Controls';
import { ErrorState } from '../ui/States';
import logo from './logo.svg';

const wrongToken = () =>
  new ApiError({ code: 'unauthorized', message: 'the server does not know this token', hint: 'it may be mistyped, or it may have been dropped' });

async function signIn(token: string, remember: boolean) {
  // A header cannot hold other characters.
  if (/[^ -~]/.test(token)) throw wrongToken();
  const who = await whoami(token).catch((thrown: unknown) => {
    throw asError(thrown).code === 'unauthorized' ? wrongToken() : thrown;
  });
  keepToken(token, remember);
  identity.set(who);
}

export function SignIn() {
  const [token, setToken] = useState('');
  const [remember, setRemember] = useState(false);
  const { busy, error, run } = useAction();
  function submit(event: Event) {
    event.preventDefault();
    void run(() => signIn(token.trim(), remember));
  }
  return (
    <main class="gate">
      <form class="card stack" onSubmit={submit}>
        <img src={logo} alt="" width={40} height={40} />
        <h1>Sign in to Freshet</h1>
        <Field label="Token" help="The server's --admin-token, or one from CREATE TOKEN.">
          <input type="password" required autoFocus autoComplete="current-password" value={token} onInput={(event) => setToken(event.currentTarget.value)} />
        </Field>
        <label class="row"><input type="checkbox" checked={remember} onChange={() => setRemember(!remember)} />Stay signed in on this device</label>
        {error && <ErrorState error={error} />}
        <Button kind="primary" submit busy={busy}>Sign in</Button>
      </form>
    </main>
  );
}
