"""The command millwatch-opcua, which feeds a stream from an OPC UA server."""
