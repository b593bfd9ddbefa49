"""URIs that hold the password, as people paste and mistype them. All lead to `port` on loopback."""

from harness import PASSWORD


def _filled(forms, port):
    return [form.format(s=PASSWORD, h=f"127.0.0.1:{port}") for form in forms]


def well_formed_uris(port):
    forms = [
        "mysql://u:{s}@{h}/db",
        "webhook-http://{h}/services/{s}",
        "kafka://{h}?sasl_enabled=true&sasl_user=u&sasl_password={s}",
        "kafka://{h}?tls_enabled=true&sasl_enabled=true&sasl_mechanism=OAUTHBEARER&sasl_client_id=i"
        "&sasl_token_url=http://{h}/token&sasl_client_secret={s}",
        "confluent-cloud://{h}?api_key=k&api_secret={s}",
        "azure-event-hub://{h}?shared_access_key_name=k&shared_access_key={s}",
        "s3://b/p?AWS_ACCESS_KEY_ID=k&AWS_SECRET_ACCESS_KEY={s}&AWS_ENDPOINT=http://{h}",
        "azure://box/p?AZURE_ACCOUNT_NAME=shop&AZURE_TENANT_ID=t&AZURE_CLIENT_ID=c"
        "&AZURE_CLIENT_SECRET={s}&AZURE_ENDPOINT=http://{h}",
    ]
    return _filled(forms, port)


def malformed_uris(port):
    starts = ["mysql:/", "mysql:", "mysql//", "mysql;//", "mysql:\\\\", "mysql:///", "mysql::/"]
    starts += ["", "//", "://", "jdbc:mysql://", "mysql://mysql://", "'mysql://", "mysql ://"]
    starts += ["etcd:/", "etcd//", "etcd:///", "maxscale:/", "maxscale:///", "kafka:/"]
    forms = [start + "u:{s}@{h}/db" for start in starts] + [
        "u:{s}@tcp({h})/db",
        "mysql://u;{s}@{h}/db",
        "mysql://u {s}@{h}/db",
        "mysql://u%3A{s}@{h}/db",
        "mysql://u:{s}",
        "mysql://u:1/{s}@{h}",
        "mysql://u:1?{s}@{h}",
        "mysql://u@{h}:{s}",
        "mysql%3A%2F%2Fu%3A{s}%40{h}",
        "mysql://u@{h}/db?password={s}",
        "mysql://u@{h}/db&password={s}",
        "mysql://u@{h}/db;Password={s}",
        "mysql://u@{h}/db?ssl-ca=x;password={s}",
        "Server={h};Uid=u;Pwd={s}",
        "{h}/db?user=u&password={s}",
        "kafka://{h}?topic_prefix=a;sasl_password={s}",
        "confluent-cloud://{h}?api_key=k;api_secret={s}",
        "azure-event-hub://{h}?topic_prefix=Endpoint=sb://h/;SharedAccessKey={s}",
        "s3:/b/p?AWS_ACCESS_KEY_ID=k&AWS_SECRET_ACCESS_KEY={s}",
        "s3://b/p&AWS_SECRET_ACCESS_KEY={s}?AUTH=implicit&AWS_ENDPOINT=http://{h}",
        "s3://b/p?AUTH=implicit&AWS_ENDPOINT=http://u:{s}@{h}",
        "azure://box/p&AZURE_ACCOUNT_KEY={s}?AZURE_ACCOUNT_NAME=shop&AZURE_ENDPOINT=http://{h}",
        "azure://box/p?AZURE_ENDPOINT=http://{h}/shop?AZURE_ACCOUNT_KEY={s}",
        "azure://box/p?AZURE_ACCOUNT_NAME=shop;AccountKey={s}&AZURE_ENDPOINT=http://{h}",
        "webhook-http:/{h}/{s}",
        "webhook-http//{h}/{s}",
        "http:{h}/{s}",
        "nodelocal://1/webhook-http://{h}/{s}",
        "external://mysql:/u:{s}@{h}",
    ]
    return _filled(forms, port)
