# The FTP, SFTP and S3 servers of the tests.
channels:
  - conda-forge
dependencies:
  - python=3.11  # The last with asynchat, which pyftpdlib needs.
  - pyftpdlib=2
  - pyopenssl
  - openssh=10
  - nss_wrapper=1  # Gives sshd an account and a password that the system does not have.
  - seaweedfs=4
