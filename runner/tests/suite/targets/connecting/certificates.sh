#!/bin/sh
# Usage: certificates.sh OPENSSL
# Makes the certificates of the lab in the working folder.
set -eu
openssl=$1
request() {
    name=$1 subject=$2
    shift 2
    "$openssl" req -new -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -keyout "$name.key" -subj "/CN=$subject" "$@"
}
sign() {
    name=$1 subject=$2
    shift 2
    request "$name" "$subject" -out request
    "$openssl" x509 -req -in request -CA ca.crt -CAkey ca.key -CAcreateserial -out "$name.crt" "$@"
}

request ca ours -x509 -out ca.crt
request other other -x509 -out other.crt
request forged ours -x509 -out forged.crt
echo 'subjectAltName = IP:127.0.0.1' >names
sign signed unused -extfile names
# PostgreSQL's manual makes these two kinds: one without extensions, and a self-signed one.
sign bare localhost
sign bare-client bycert
"$openssl" req -new -x509 -nodes -keyout self.key -out self.crt -subj /CN=localhost

printf '%s\n' '[ca]' 'default_ca = ours' '[ours]' 'database = index' 'crlnumber = number' 'certificate = ca.crt' \
    'private_key = ca.key' 'default_md = sha256' 'default_crl_days = 1' 'new_certs_dir = .' 'rand_serial = yes' \
    'policy = names' '[names]' 'commonName = supplied' >ca.cnf
: >index
echo 01 >number
request expired localhost -out request
"$openssl" ca -config ca.cnf -batch -in request -out expired.crt -startdate 20200101000000Z -enddate 20200102000000Z
"$openssl" ca -config ca.cnf -gencrl -out empty.crl
"$openssl" ca -config ca.cnf -revoke signed.crt
"$openssl" ca -config ca.cnf -gencrl -out revoked.crl
mkdir revoked empty
cp revoked.crl revoked
cp empty.crl empty
"$openssl" rehash revoked empty
