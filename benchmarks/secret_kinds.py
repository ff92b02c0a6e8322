"""Made-up secrets of many kinds. They are built at run time, so that no file looks like a leak."""

import base64
import random
import re
import string
from typing import NamedTuple
from urllib.parse import quote

# In a template, «…» is the secret. Within it, <a20> is 20 random characters of the alphabet `a`.
_ALPHABETS = {
    "a": string.ascii_letters + string.digits,
    "h": "0123456789abcdef",
    "l": string.ascii_lowercase,
    "u": string.ascii_uppercase + "234567",
    "d": string.digits,
}
_KEY = "PRIVATE KEY-----"
_TEMPLATES = {
    "Anthropic key": "use «sk-ant-api03-<a60>»",
    "OpenAI key": "use «sk-proj-<a48>»",
    "GitHub token": "use «ghp_<a36>»",
    "GitLab token": "use «glpat-<a20>»",
    "Slack token": "use «xoxb-<d11>-<d12>-<a24>»",
    "Stripe key": "use «sk_live_<a24>»",
    "SendGrid key": "use «SG.<a22>.<a43>»",
    "Google key": "use «AIza<a35>»",
    "Vault token": "use «hvs.<a40>»",
    "Telegram token": "bot <d10>«:AA<a33>»",
    "HubSpot token": "use «pat-eu1-<h8>-<h4>-<h4>-<h4>-<h12>»",
    "Hardhat account": "accounts: ['«0x<h64>»'],",
    "INI password of words": "[client]\npassword=«<l6>_<l6>_<d2>»\n",
    "AWS key id": "use «AKIA<u16>»",
    "AWS secret": "aws_secret_access_key = «<a20>/<a19>»",
    "JWT": "use «eyJ<a17>.eyJ<a30>.<a43>»",
    "private key": f"«-----BEGIN RSA {_KEY}\n<a64>\n<a64>\n-----END RSA {_KEY}»",
    "URL's password": "postgres://app:«<a14>»@db.internal/shop",
    "URL's user": "git clone https://«<h40>»@git.internal/a.git",
    "URL's key": "https://maps.internal/v1?q=a&key=«<h32>»&n=2",
    "URL's signature": "https://a.blob.internal/b?sv=2022&sig=«<a20>%2B<a20>%3D»",
    "Slack webhook": "https://hooks.slack.com/services/«T<u8>/B<u8>/<a24>»",
    "Discord webhook": "https://discord.com/api/webhooks/«<d18>/<a60>»",
    "Sentry DSN": "https://«<h32>»@o1.ingest.sentry.io/42",
    "Go DSN": "app:«<a14>»@tcp(db:3306)/shop",
    "Laravel key": "APP_KEY=«base64:<a43>=»",
    "quoted password with $": 'DB_PASSWORD="«<a5>$<a4> <a5>»"',
    "variable": "export SMTP_PASS=«<a6>#<a6>»",
    "AccountKey": "AccountName=a;AccountKey=«<a40>+<a45>==»;EndpointSuffix=core",
    "connection string": "Server=db;User Id=sa;Password=«<a12>»;Encrypt=true",
    "YAML, letters only": "db:\n  password: «<l14>»",
    "YAML block": "client_secret: |\n  «<a30>»",
    "Docker's auth": '{"auths": {"r.internal": {"auth": "«<login>»"}}}',
    ".pgpass": "db.internal:5432:shop:app:«<a14>»",
    "second cookie": "Cookie: theme=«dark; sid=<a26>»",
    "Bearer header": "Authorization: Bearer «<a32>»",
    "Basic header": "Authorization: Basic «<login>»",
    "key header": "curl -H 'X-Api-Key: «<h32>»' host",
    "wrapped token": "use «ghp_<a12>\n<a24>»",
    "token wrapped twice": "use «sk-ant-api03-<a30>\n  <a43>\n  <a14>»",
    "wrapped string": 'API_KEY="«<a20>\n<a20>»"',
    "coloured token": "use \x1b[31m«ghp_\x1b[0m<a36>»",
    "coloured name": "\x1b[1mDB_PASSWORD\x1b[0m=«<a14>»",
    "URL-encoded token": "next=%2Fa%3Ftoken%3D«ghp%5F<a36>»",
    "URL-encoded URL": f"u={quote('redis://app:', safe='')}«<a14>»%40db",
    "escaped JSON": 'curl -d "{\\"password\\": \\"«<a12>»\\"}" host',
    "--password": "deploy --password «<a12>» --force",
    "curl -u": "curl -s -u ada:«<a12>» host",
    "mysql -p": "mysql -u root -p«<a12>» shop",
    "docker login": "docker login -u ada -p «<a12>» r.internal",
    "--password-stdin": "echo «<a14>» | docker login -u ada --password-stdin",
    "kubectl": "kubectl create secret generic db --from-literal=main=«<a12>»",
    "htpasswd": "htpasswd -bc users ada «<a12>»",
    "redis-cli": "redis-cli -h db -a «<a12>» ping",
    "openssl": "openssl rsa -in a.pem -passin pass:«<a12>»",
    "aws configure": "aws configure set aws_secret_access_key «<a40>»",
    "gh secret": "gh secret set DEPLOY --body '«<a20>»'",
    "sshpass": "sshpass -p «<a12>» ssh host",
    "SQL": "CREATE USER app IDENTIFIED BY '«<a12>»';",
    ".npmrc": "//r.internal/:_authToken=«<h8>-<h4>-<h4>-<h4>-<h12>»",
    ".netrc": "machine a.internal login ada password «<l12>»",
    ".pypirc": "[internal]\nusername = ada\npassword = «<l12>»",
    "kubeconfig": "    client-key-data: «<a80>»",
    "Kubernetes env": "- name: DB_PASSWORD\n  value: «<a12>»",
    "XML element": "<server><password>«<a12>»</password></server>",
    "XML attributes": '<add key="ApiKey" value="«<h32>»" />',
    "TOML": "[db]\npassword = '«<l6> <l6>»'",
    "properties": "spring.datasource.password=«<l12>»",
    "Terraform": 'variable "db_password" {\n  default = "«<a12>»"\n}',
    "Dockerfile": "ENV API_TOKEN «<a20>»",
    "redis.conf": "requirepass «<l14>»",
    "Python": 'os.environ.get("SECRET_KEY", "«<a30>»")',
    "JavaScript": "const apiKey = process.env.API_KEY || '«<h32>»';",
    "Go": 'dbPassword := "«<a12>»"',
    "Rust": 'const API_TOKEN: &str = "«<a24>»";',
    "Java": 'source.setPassword("«<a12>»");',
    "PHP": "define('DB_PASSWORD', '«<a12>»');",
    "Ruby": ":secret => '«<h32>»'",
    "C": '#define WIFI_PASSWORD "«<l12>»"',
    "sentence": "the password is «<l6><d3>» for now",
}


class Planted(NamedTuple):
    kind: str
    before: str
    secret: str
    after: str
    parts: list[str]  # the secret's random parts

    @property
    def text(self) -> str:
        return self.before + self.secret + self.after

    def shows_in(self, text: str) -> bool:
        """Return whether the text has a short part whole, or 8 characters of a longer one."""
        starts = ((part, at) for part in self.parts for at in range(max(len(part) - 7, 1)))
        return any(part[at : at + 8] in text for part, at in starts if len(part) >= 5)


def planted(seed: int = 0) -> list[Planted]:
    source = random.Random(seed)
    return [_plant(kind, template, source) for kind, template in _TEMPLATES.items()]


def _plant(kind: str, template: str, source: random.Random) -> Planted:
    parts: list[str] = []

    def fill(found: re.Match[str]) -> str:
        part = "".join(source.choices(_ALPHABETS[found[1] or "a"], k=int(found[2] or 14)))
        parts.append(part if found[1] else base64.b64encode(f"ada:{part}".encode()).decode())
        return parts[-1]

    blanks = re.compile(r"<([ahlud])(\d+)>|<login>")
    before, secret, after = re.split("[«»]", template)
    before = blanks.sub(fill, before)
    parts.clear()
    return Planted(kind, before, blanks.sub(fill, secret), after, parts)
